#pragma once

#include "Plugins/Tracking/Tuning/Sample.h"

namespace penstock::tracking {

// Learns the beam, the field, the material, the hits' errors and the layers' efficiencies, where the detector's file
// does not state them. It leaves the detector complete, and fills the sample's paths.
Properties calibrate(Sample& sample, Detector& detector);

}  // namespace penstock::tracking
