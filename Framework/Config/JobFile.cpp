#include "Framework/JobFile.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <sstream>

// Header-only, so that this limit holds.
#define TOML_MAX_NESTED_VALUES 16
#define TOML_ENABLE_FORMATTERS 0
// Version 3.3 asserts on some malformed keys, just before it reports them properly.
#define TOML_ASSERT(condition) static_assert(true)
#include <toml++/toml.h>

#include "Framework/Config/Binding.h"
#include "Framework/Error.h"
#include "Framework/Text.h"

namespace penstock {

using detail::Origin;
using detail::Section;
using detail::Setting;

namespace {

namespace fs = std::filesystem;

constexpr std::size_t largestFile = 1 << 20;
constexpr std::size_t mostFiles = 64;
// These two keep the searches for a section and for a key short.
constexpr std::size_t mostSections = 1000;
constexpr std::size_t mostKeys = 256;
constexpr std::size_t mostPaths = 1000;  // which are not counted as keys
// For each part of a dotted key, toml++ recurses once, and searches all the earlier ones.
constexpr std::ptrdiff_t mostDotsInLine = 1000;
constexpr std::ptrdiff_t mostDotsInKeys = 50'000;

FileLayout jobLayout() { return {"job", {"process", "source"}, {"conditions", "modules", "outputs", "tolerances"}}; }

bool isAmong(std::string_view name, const std::vector<std::string>& names) {
  return std::ranges::count(names, name) > 0;
}

bool isInnerTable(std::string_view section, std::string_view key) {
  const std::string prefix = fmt::format("{}.", key);
  return (section.starts_with("modules.") || section.starts_with("outputs.")) &&
         (prefix == detail::namedPaths || prefix == detail::renamedInputs);
}

bool isPath(const Setting& setting) { return setting.key.starts_with(detail::namedPaths); }

std::string unknownSection(std::string_view name, const FileLayout& layout) {
  std::vector<std::string> names = layout.sections;
  names.insert(names.end(), layout.groups.begin(), layout.groups.end());
  names.insert(names.end(), {"include", "format"});
  return fmt::format("unknown section '{}'; {}", name, suggestion(name, names));
}

std::string readText(const fs::path& path, const std::string& askedBy, const std::string& noun) {
  std::ifstream file(path, std::ios::binary);
  std::string text(largestFile + 1, '\0');
  file.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!file.is_open() || file.bad()) {
    throw UsageError(fmt::format("{}cannot read the {} file {}: {}", askedBy, noun, path.string(),
                                 std::generic_category().message(errno)));
  }
  text.resize(static_cast<std::size_t>(file.gcount()));
  return text;
}

// Empty for a line that is too long or too odd to show.
std::string quotedLine(const std::string& text, std::size_t number) {
  constexpr std::size_t longest = 120;
  std::istringstream lines(text);
  std::string line;
  while (number-- > 0 && std::getline(lines, line)) {
  }
  if (line.ends_with('\r')) line.pop_back();
  const auto isOdd = [](unsigned char letter) { return letter != '\t' && std::isprint(letter) == 0; };
  return line.empty() || line.size() > longest || std::ranges::any_of(line, isOdd) ? "" : "  | " + line + "\n";
}

toml::table parseToml(const std::string& text, const std::string& name, const std::string& noun) {
  if (text.size() > largestFile) throw UsageError(fmt::format("{}: the {} file may have at most 1 MiB", name, noun));
  std::istringstream lines(text);
  std::ptrdiff_t dotsInKeys = 0;
  std::size_t number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (std::ranges::count(line, '.') > mostDotsInLine) {
      throw UsageError(fmt::format("{}:{}: more than {} dots in a line; break a long list over several lines", name,
                                   number, mostDotsInLine));
    }
    dotsInKeys += std::ranges::count(line.substr(0, line.rfind('=') + 1), '.');
    if (dotsInKeys > mostDotsInKeys) {
      throw UsageError(fmt::format("{}:{}: more than {} dots in keys; use [sections]", name, number, mostDotsInKeys));
    }
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    const toml::source_position place = error.source().begin;
    throw UsageError(
        fmt::format("{}:{}:{}: {}\n{}  The {} file is TOML in UTF-8, such as size = 0.5, on = true, "
                    "name = \"text\" in straight quotes, or path = 'a\\b' for backslashes",
                    name, place.line, place.column, error.description(), quotedLine(text, place.line), noun));
  }
}

std::optional<Value> toValue(const toml::node& node) {
  if (const auto* flag = node.as_boolean()) return Value(flag->get());
  if (const auto* integer = node.as_integer()) return Value(integer->get());
  if (const auto* real = node.as_floating_point()) return Value(real->get());
  if (const auto* text = node.as_string()) return Value(text->get());
  if (!node.is_array()) return std::nullopt;
  Value::List list;
  for (const toml::node& element : *node.as_array()) {
    std::optional<Value> value = toValue(element);
    if (!value) return std::nullopt;
    list.push_back(std::move(*value));
  }
  return Value(std::move(list));
}

using Entry = std::pair<std::string, const toml::node*>;

std::vector<Entry> inFileOrder(const toml::table& table) {
  std::vector<Entry> entries;
  for (const auto& [key, node] : table) entries.emplace_back(key.str(), &node);
  std::ranges::stable_sort(entries, {}, [](const Entry& entry) { return entry.second->source().begin.line; });
  return entries;
}

class Reader {
 public:
  Reader(JobFile& job, FileLayout layout) : job_(&job), layout_(std::move(layout)) {}

  void addFile(const fs::path& path, const std::string& askedBy) {
    std::error_code unresolved;  // then reading it fails, with a better message
    const fs::path identity = fs::weakly_canonical(path, unresolved);
    if (std::ranges::any_of(open_, [&](const File& file) { return !unresolved && file.identity == identity; })) {
      throw UsageError(fmt::format("{}{} includes itself; remove one include of the cycle", askedBy, path.string()));
    }
    job_->files.push_back(path);
    if (job_->files.size() > mostFiles) {
      throw UsageError(fmt::format("{}the {} may be made of at most {} files", askedBy, layout_.noun, mostFiles));
    }
    addText(readText(path, askedBy, layout_.noun), {path.string(), path.parent_path(), identity});
  }

  struct File {
    std::string name;
    fs::path directory;
    fs::path identity;
  };

  void addText(const std::string& text, const File& file) {
    const toml::table root = parseToml(text, file.name, layout_.noun);
    open_.push_back(file);
    if (const toml::node* format = root.get("format")) checkFormat(*format);
    if (const toml::node* include = root.get("include")) addIncludes(*include);
    for (const auto& [name, node] : inFileOrder(root)) {
      if (isAmong(name, layout_.sections)) {
        addSection(name, *node);
      } else if (isAmong(name, layout_.groups)) {
        addGroup(name, *node);
      } else if (name != "format" && name != "include") {
        fault(*node, node->is_table() || node->is_array_of_tables()
                         ? unknownSection(name, layout_)
                         : fmt::format("'{}' stands before any section; put it under one, such as [{}]", name,
                                       layout_.sections.front()));
      }
    }
    open_.pop_back();
  }

 private:
  Origin originOf(const toml::node& node) const {
    return {fmt::format("{}:{}", open_.back().name, node.source().begin.line), open_.back().directory};
  }

  void fault(const toml::node& node, const std::string& message) {
    constexpr std::size_t mostFaults = 100;
    job_->faults.push_back(fmt::format("{}: {}", originOf(node).place, message));
    if (job_->faults.size() == mostFaults) FaultList(job_->faults).add(originOf(node), message);
  }

  void checkFormat(const toml::node& node) const {
    if (node.value<std::int64_t>() == JobFile::formatVersion) return;
    if (!node.is_number()) {
      throw UsageError(fmt::format("{}: format is a number: write format = {}, with no quotes", originOf(node).place,
                                   JobFile::formatVersion));
    }
    throw UsageError(
        fmt::format("{}: this Penstock reads {} files with format = {}; a higher one needs a newer release",
                    originOf(node).place, layout_.noun, JobFile::formatVersion));
  }

  void addIncludes(const toml::node& node) {
    if (const auto* name = node.as_string()) {
      addFile(originOf(node).pathOf(name->get()), originOf(node).place + ": ");
    } else if (const auto* list = node.as_array()) {
      for (const toml::node& element : *list) addIncludes(element);
    } else {
      fault(node, "include takes file names, such as include = [\"base.toml\"]");
    }
  }

  void addGroup(const std::string& group, const toml::node& node) {
    if (!node.is_table()) return fault(node, fmt::format("write each of the {0} as [{0}.LABEL]", group));
    for (const auto& [label, member] : inFileOrder(*node.as_table())) addLabelled(group, label, *member);
  }

  void addLabelled(const std::string& group, const std::string& label, const toml::node& node) {
    const auto isBarred = [](unsigned char letter) { return letter == '.' || std::iscntrl(letter) != 0; };
    if (label.empty() || std::ranges::any_of(label, isBarred)) {
      fault(node, fmt::format("the label {} is empty, or has a dot or a control character", toToml(label)));
    } else if (!node.is_table() && !node.is_array()) {
      fault(node, fmt::format("'{}' needs a section with a label, such as [{}.LABEL]", label, group));
    } else {
      addSection(fmt::format("{}.{}", group, label), node);
    }
  }

  void addSection(const std::string& name, const toml::node& node) {
    if (!node.is_table()) return fault(node, fmt::format("write '{0}' as a section, in single brackets: [{0}]", name));
    job_->section(name, originOf(node));
    const bool takesVersions = name.starts_with("conditions.") && std::ranges::count(name, '.') == 1;
    std::vector<Entry> entries = inFileOrder(*node.as_table());
    std::stable_partition(entries.begin(), entries.end(), [](const Entry& entry) { return entry.first == "type"; });
    for (const auto& [key, member] : entries) {
      if (takesVersions && member->is_table()) {
        addLabelled(name, key, *member);
      } else if (member->is_table() && isInnerTable(name, key)) {
        for (const auto& [inner, value] : inFileOrder(*member->as_table())) addKey(name, key + '.' + inner, *value);
      } else {
        addKey(name, key, *member);
      }
    }
  }

  void addKey(const std::string& section, const std::string& key, const toml::node& node) {
    std::optional<Value> value = toValue(node);
    if (value) return job_->section(section, {}).set({key, std::move(*value), originOf(node), std::nullopt});
    fault(node, fmt::format("{}.{} must be a number, text, true or false, or a list of those", section, key));
  }

  JobFile* job_;
  FileLayout layout_;
  std::vector<File> open_;
};

void setKey(JobFile& job, std::string_view path, Setting setting) {
  const std::string_view top = path.substr(0, path.find('.'));
  const auto dots = std::ranges::count(path, '.');
  const FileLayout layout = jobLayout();
  if (dots > 0 && !isAmong(top, layout.sections) && !isAmong(top, layout.groups)) {
    throw UsageError(fmt::format("{}: {}", setting.origin.place, unknownSection(top, layout)));
  }
  std::size_t lastDot = path.rfind('.');
  const std::size_t dotBefore = path.substr(0, lastDot).rfind('.');
  const bool isOfTable = dots == 3 && isInnerTable(path, path.substr(dotBefore + 1, lastDot - dotBefore - 1));
  if (isOfTable) lastDot = dotBefore;
  const bool isOfVersion = top == "conditions" && dots == 3;
  if ((dots != (isAmong(top, layout.groups) ? 2 : 1) && !isOfVersion && !isOfTable) ||
      path.find("..") != std::string_view::npos) {
    throw UsageError(fmt::format("{}: '{}' is not a key; write it as process.threads or modules.LABEL.KEY",
                                 setting.origin.place, path));
  }
  setting.key = path.substr(lastDot + 1);
  Section& section = job.section(std::string(path.substr(0, lastDot)), setting.origin);
  section.set(std::move(setting));
}

}  // namespace

fs::path Origin::pathOf(const std::string& text) const {
  if (text != "~" && !text.starts_with("~/")) return directory / text;
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home == '\0')
    throw UsageError(fmt::format("'{}' needs the variable HOME; set it, or write the whole path", text));
  return home + text.substr(1);
}

const Setting* Section::find(std::string_view key) const {
  const auto found = std::ranges::find(settings, key, &Setting::key);
  return found == settings.end() ? nullptr : &*found;
}

void Section::set(Setting setting) {
  // The keys of another type would only be faults.
  const Setting* type = find("type");
  if (setting.key == "type" && type != nullptr && type->value != setting.value) {
    settings.clear();
    origin = setting.origin;
  }
  if (const auto old = std::ranges::find(settings, setting.key, &Setting::key); old != settings.end()) {
    *old = std::move(setting);
    return;
  }
  const std::size_t most = isPath(setting) ? mostPaths : mostKeys;
  if (static_cast<std::size_t>(std::ranges::count(settings, isPath(setting), isPath)) == most) {
    throw UsageError(fmt::format("{}: [{}] may have at most {} {}", setting.origin.place, name, most,
                                 isPath(setting) ? "paths" : "keys"));
  }
  settings.push_back(std::move(setting));
}

JobFile readSections(const fs::path& path, const FileLayout& layout) {
  JobFile job;
  job.name = path.string();
  Reader(job, layout).addFile(path, "");
  return job;
}

JobFile JobFile::read(const fs::path& path) { return readSections(path, jobLayout()); }

JobFile JobFile::parse(std::string_view text, const std::string& name) {
  JobFile job;
  job.name = name;
  Reader(job, jobLayout()).addText(std::string(text), {name, {}, {}});
  return job;
}

void JobFile::set(std::string_view key, Value value, const std::string& place) {
  setKey(*this, key, {"", std::move(value), {place, {}}, std::nullopt});
}

void JobFile::setFromText(std::string_view key, const std::string& text, const std::string& place) {
  std::optional<Value> value;
  try {
    const toml::table table = parseToml("value = " + text, place, "job");
    if (table.size() == 1) value = toValue(*table.get("value"));
  } catch (const UsageError&) {
    // Then it is plain text.
  }
  setKey(*this, key, {"", value.value_or(Value(text)), {place, {}}, text});
}

void JobFile::remove(std::string_view sectionName) {
  std::erase_if(sections, [&](const Section& section) { return section.name == sectionName; });
}

const Section* JobFile::find(std::string_view sectionName) const {
  const auto found = std::ranges::find(sections, sectionName, &Section::name);
  return found == sections.end() ? nullptr : &*found;
}

Section& JobFile::section(const std::string& sectionName, const Origin& originIfNew) {
  const auto found = std::ranges::find(sections, sectionName, &Section::name);
  if (found != sections.end()) return *found;
  if (sections.size() == mostSections) {
    throw UsageError(fmt::format("{}: there may be at most {} sections", originIfNew.place, mostSections));
  }
  return sections.emplace_back(Section{sectionName, originIfNew, {}});
}

}  // namespace penstock
