#pragma once

// What really happened in a simulated event.

#include "Framework/Collection.h"

namespace penstock::pixel {

// Their x and y are those of their primaries. The first is the hard collision, and the others are pile-up.
PENSTOCK_COLLECTION(Collisions, (float, z, "cm"));

// Charged particles, at the point where they start: their collision if `primary` is 1, and away from the beam if it is
// 0. Bit i of `layers` is set if the particle crossed a live sensor of layer i.
PENSTOCK_COLLECTION(Particles, (Index<Collisions>, collision, ""), (std::uint8_t, primary, ""),
                    (std::int8_t, charge, "e"), (float, pt, "GeV"), (float, eta, ""), (float, phi, "rad"),
                    (float, x, "cm"), (float, y, "cm"), (float, z, "cm"), (std::uint16_t, layers, ""));

// Where a particle passed through the middle plane of a live sensor, by particle. A slope is taken along the normal.
PENSTOCK_COLLECTION(Crossings, (Index<Particles>, particle, ""), (std::uint16_t, module, ""), (float, x_local, "cm"),
                    (float, y_local, "cm"), (float, x_slope, ""), (float, y_slope, ""));

// One for each digi: the crossing that gave it most of its charge, or `noRow` for noise and filler.
PENSTOCK_COLLECTION(DigiOrigins, (Index<Crossings>, crossing, ""));

}  // namespace penstock::pixel
