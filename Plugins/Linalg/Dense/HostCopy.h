#pragma once

#include "Plugins/Linalg/Dense/MatrixView.h"

namespace penstock::linalg {

// What a copy takes from a square matrix. The upper triangle of its source is not read unless it is All.
enum class Part : std::uint8_t { All, Lower, LowerAndZeros };

// Copies between host matrices of one shape, on several threads. The two may be the same, or differ in order.
// If they are some lines of a square matrix, `firstLine` is where in it they start.
void copyOnHost(const MatrixView& from, const MatrixView& to, Part part, std::int64_t firstLine = 0);

}  // namespace penstock::linalg
