#pragma once

#include "Framework/Collection.h"

namespace penstock::pixel {

// One for each cluster, so by module. Sizes are negative at a module's border. x, y, z and r count from the beam spot.
PENSTOCK_COLLECTION(Hits, (std::uint16_t, module, ""), (std::uint64_t, charge, "e"), (std::int16_t, size_x, "pitch/8"),
                    (std::int16_t, size_y, "pitch/8"), (float, x_local, "cm"), (float, y_local, "cm"),
                    (float, x_variance, "cm^2"), (float, y_variance, "cm^2"), (float, x, "cm"), (float, y, "cm"),
                    (float, z, "cm"), (float, r, "cm"), (std::int16_t, iphi, "pi/32768"));

}  // namespace penstock::pixel
