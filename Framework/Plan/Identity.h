#pragma once

// The lines that say what a job's results are made from. `penstock merge` tells the two kinds apart by how they start.

#include "Framework/Files/InputWatch.h"
#include "Framework/Plan/Plan.h"

namespace penstock::detail {

// The choice of events, the source and the conditions. They must have been prepared.
std::string identityOfInput(const Plan& plan, InputWatch& inputs);
// The modules, the outputs, and the code of every component.
std::string identityOfMethod(const Plan& plan, InputWatch& inputs);
// Of those, the modules that the product comes from, and their code and the source's.
std::string identityOfProduct(const Plan& plan, std::uint32_t product, InputWatch& inputs);

// The shared libraries, or the program, that the job's components come from.
std::vector<std::filesystem::path> librariesOf(const Plan& plan);

}  // namespace penstock::detail
