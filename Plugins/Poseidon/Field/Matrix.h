#pragma once

#include <vector>

#include "Plugins/Poseidon/Field/Element.h"

namespace penstock::poseidon {

using Vector = std::vector<Element>;
using Matrix = std::vector<Vector>;  // row by row

Vector operator*(const Matrix& matrix, const Vector& vector);
Matrix operator*(const Matrix& left, const Matrix& right);
Matrix transposed(const Matrix& matrix);
// Throws Error if there is none.
Matrix inverted(Matrix matrix);

}  // namespace penstock::poseidon
