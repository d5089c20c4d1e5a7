#pragma once

#include <string>
#include <vector>

namespace penstock {

// All of `penstock`: finds the command that the words name, runs it, prints any error, and returns the exit status.
int runProgram(std::vector<std::string> words);

}  // namespace penstock
