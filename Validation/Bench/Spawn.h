#pragma once

#include <cstdio>
#include <string>
#include <vector>

namespace penstock::bench {

// Returns the status as a shell gives it. Neither the program nor any that it starts outlasts this call, even if this
// process is killed.
int spawnAndWait(const std::vector<std::string>& words, const std::vector<std::string>& variables,
                 const std::string& directory, std::FILE* output);

}  // namespace penstock::bench
