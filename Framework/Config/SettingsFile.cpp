#include "Framework/SettingsFile.h"

#include <fmt/format.h>

#include "Framework/Config/Sections.h"
#include "Framework/Error.h"

namespace penstock {

SettingsFile::SettingsFile(const std::filesystem::path& path, const std::string& noun,
                           std::vector<std::string> sections, std::vector<std::string> groups)
    : file_(readSections(path, {noun, std::move(sections), std::move(groups)})) {
  FaultList(file_.faults).throwIfAny();
}

std::vector<std::string> SettingsFile::sectionsOf(const std::string& group) const {
  std::vector<std::string> names;
  for (const JobFile::Section& section : file_.sections) {
    if (section.name.starts_with(group + ".")) names.push_back(section.name);
  }
  return names;
}

bool SettingsFile::has(const std::string& section, const std::string& key) const {
  return has(section) && file_.find(section)->find(key) != nullptr;
}

void SettingsFile::read(const std::string& section, Component& keys) const {
  FaultList faults({});
  bindParameters(keys, sectionOrEmpty(section), {}, faults);
  faults.throwIfAny();
}

void SettingsFile::fail(const std::string& section, const std::string& fault) const {
  throw UsageError(fmt::format("{}: [{}]: {}", sectionOrEmpty(section).origin.place, section, fault));
}

JobFile::Section SettingsFile::sectionOrEmpty(const std::string& name) const {
  return has(name) ? *file_.find(name) : JobFile::Section{name, {file_.name, {}}, {}};
}

}  // namespace penstock
