#include "Validation/Bench/Fingerprint.h"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "Framework/Digest.h"

namespace penstock::bench {

namespace fs = std::filesystem;

Fingerprint::Fingerprint(const fs::path& results) : results_(fs::absolute(results)) {}

Fingerprint& Fingerprint::addText(std::string_view text) {
  hash_ = digestOf(text, hash_);
  return *this;
}

Fingerprint& Fingerprint::addPath(const fs::path& path) {
  std::error_code absent;  // which is content too
  if (fs::is_regular_file(path, absent) && access(path.c_str(), R_OK) == 0) addText(fingerprintOf(path));
  if (!fs::is_directory(path, absent) || fs::equivalent(path, results_, absent)) return *this;
  std::vector<fs::directory_entry> entries(fs::directory_iterator(path, absent), fs::directory_iterator{});
  std::ranges::sort(entries);
  for (const fs::directory_entry& entry : entries) {
    const std::string name = entry.path().filename();
    const bool mayLoop = entry.is_symlink(absent) && entry.is_directory(absent);
    if (name == ".git" || mayLoop || fs::equivalent(entry, results_, absent)) continue;
    addText(name).addPath(entry);
  }
  return *this;
}

Fingerprint& Fingerprint::addBuild(const fs::path& program) {
  std::error_code absent;
  const fs::path libraries = fs::weakly_canonical(program, absent).parent_path().parent_path() / "lib";
  std::vector<fs::path> files{program, libraries / "penstock"};
  for (const fs::directory_entry& entry : fs::directory_iterator(libraries, absent)) {
    if (entry.path().filename().string().starts_with("libPenstock")) files.push_back(entry);
  }
  std::ranges::sort(files);
  for (const fs::path& file : files) addPath(file);
  return *this;
}

// Another build's parameters are not known here, so any text that names a file is taken for a path.
void Fingerprint::addNamedPaths(const Value& value, const JobFile::Origin& origin) {
  if (const auto* text = value.as<std::string>(); text != nullptr && !text->empty()) addPath(origin.pathOf(*text));
  if (const auto* list = value.as<Value::List>()) {
    for (const Value& element : *list) addNamedPaths(element, origin);
  }
}

Fingerprint& Fingerprint::addJob(const JobFile& job) {
  for (const JobFile::Section& section : job.sections) {
    for (const JobFile::Setting& setting : section.settings) {
      addText(section.name).addText(setting.key).addText(toToml(setting.value));
      const bool isLabel = setting.key == "keep" || setting.value == Value(std::string("source"));
      const auto* text = setting.value.as<std::string>();
      if (isLabel || section.name.starts_with("outputs.") ||
          (text != nullptr && job.find("modules." + *text) != nullptr))
        continue;
      addNamedPaths(setting.value, setting.origin);
    }
  }
  return *this;
}

Fingerprint& Fingerprint::addMachine() {
  addText(hostName());
  for (const std::string& variable : steeringVariables()) addText(variable);
  return *this;
}

std::string Fingerprint::toText() const { return fmt::format("{:016x}", hash_); }

std::string hostName() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

std::vector<std::string> steeringVariables() {
  constexpr std::array prefixes{"CUDA_", "PENSTOCK_", "LD_LIBRARY_PATH=", "LD_PRELOAD="};
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (std::ranges::any_of(prefixes, [&](const char* prefix) { return variable.starts_with(prefix); })) {
      variables.emplace_back(variable);
    }
  }
  std::ranges::sort(variables);
  return variables;
}

}  // namespace penstock::bench
