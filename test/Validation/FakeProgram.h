#pragma once

#include <string>

#include "test/Support/Environment.h"

namespace penstock::test {

// A shell script that can be run by its path.
inline std::filesystem::path writeScript(const TempDirectory& folder, const std::string& name,
                                         const std::string& body) {
  std::filesystem::path path = folder.write(name, "#!/bin/sh\n" + body + "\n");
  std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  return path;
}

// A command that prints the next of `lines` each time, and fails once they run out. It adds its name to the file
// "calls".
inline std::string scriptedCommand(const TempDirectory& folder, const std::string& name, const std::string& lines) {
  folder.write(name + ".lines", lines);
  return writeScript(folder, name,
                     "cd \"$(dirname \"$0\")\"; name=$(basename \"$0\"); echo $name >> calls\n"
                     "sed -n \"$(grep -cx $name calls)p\" $name.lines | grep .");
}

}  // namespace penstock::test
