#include "Validation/Experiment/ExperimentFile.h"

#include <fmt/format.h>

#include <algorithm>

#include "Framework/Config/Sections.h"
#include "Framework/Error.h"
#include "Framework/JobGraph.h"
#include "Validation/Bench/Trial.h"

namespace penstock::experiment {
namespace {

namespace fs = std::filesystem;

void requireAssignments(const Parameter<Texts>& list, const char* example) {
  for (const std::string& text : *list) {
    if (text.find('=') != std::string::npos && !text.starts_with('=')) continue;
    throw UsageError(
        fmt::format("each of '{}' is written like \"{}\", not {}", list.spec().name, example, toToml(text)));
  }
}

struct ArmSection : Component {
  Parameter<fs::path> job{this, "job", {}, "A job file"};
  Parameter<fs::path> build{this, "build", {}, "A folder that holds bin/penstock; if left out, this program"};
  Parameter<Texts> set{this, "set", {}, "Overrides, as for --set"};
  Parameter<std::string> command{this, "command", "", "In place of a job: a shell command that prints a score"};
  Parameter<std::string> scoreAfter{this, "score_after", "", "The text that the command prints before its score"};
  Parameter<Texts> environment{this, "environment", {}, "Variables, as NAME=VALUE"};
  Parameter<fs::path> checkout{this, "checkout", {}, "The git checkout whose commit is recorded"};
  Parameter<std::vector<fs::path>> inputs{this, "inputs", {}, "More files and folders that the profiles depend on"};

  void check() const override {
    requireAssignments(set, "process.batch=8");
    requireAssignments(environment, "NAME=VALUE");
  }
};

void askWhetherItDiverts(Arm& arm, const JobFile& job) {
  const bench::ChildResult keys = bench::runChild({{arm.invocation.words.front(), "describe", "process"}});
  arm.divertsOutputs = keys.status != 0 || keys.output.find("scratch_outputs") != std::string::npos;
  for (const JobFile::Section& section : job.sections) {
    const JobFile::Setting* type = section.find("type");
    if (arm.divertsOutputs || !section.name.starts_with("outputs.") || type == nullptr) continue;
    if (type->value == Value(std::string("Count")) || type->value == Value(std::string("Checksum"))) continue;
    throw UsageError(fmt::format(
        "that build is too old to keep a trial away from the files of [{}]; use Count in its place", section.name));
  }
}

// An arm's own section over [both]: a list adds to the shared one, and any other key replaces it.
class ArmReader {
 public:
  ArmReader(const JobFile::Section& sharedSection, const ArmSection& shared, JobFile::Section section,
            FaultList& faults)
      : sharedSection_(&sharedSection), shared_(&shared), section_(std::move(section)), faults_(&faults) {
    bindParameters(own_, section_, {}, faults);
  }

  Arm read(const fs::path& folder) const {
    Arm arm{.name = section_.name,
            .invocation = {},
            .job = {},
            .command = value(&ArmSection::command),
            .scoreAfter = value(&ArmSection::scoreAfter),
            .checkout = existing(&ArmSection::checkout),
            .inputs = {}};
    if (arm.command.empty() == value(&ArmSection::job).empty()) {
      faults_->add(section_.origin,
                   fmt::format("[{}] needs either a 'job' or a 'command', of its own or in [both]", arm.name));
    } else if (arm.command.empty()) {
      refuseKey("score_after", "a command; a job's score is its events/s");
      readJob(arm, folder);
    } else {
      for (const char* key : {"build", "set"}) refuseKey(key, "a job");
      arm.invocation = bench::throughShell(arm.command);
      if (arm.checkout.empty()) arm.checkout = folder;
    }
    arm.invocation.environment = joined(&ArmSection::environment);
    arm.invocation.directory = folder;
    for (const fs::path& input : joined(&ArmSection::inputs)) arm.inputs.push_back(mustExist(input, "inputs"));
    return arm;
  }

 private:
  template <class T>
  const T& value(Parameter<T> ArmSection::*key) const {
    return section_.find((own_.*key).spec().name) != nullptr ? *(own_.*key) : *(shared_->*key);
  }

  template <class T>
  T joined(Parameter<T> ArmSection::*key) const {
    T list = *(shared_->*key);
    list.insert(list.end(), (own_.*key)->begin(), (own_.*key)->end());
    return list;
  }

  const JobFile::Origin& originOf(const std::string& key) const {
    return (section_.find(key) != nullptr ? section_ : *sharedSection_).find(key)->origin;
  }

  void refuseKey(const char* key, const char* use) const {
    if (section_.find(key) != nullptr) faults_->add(originOf(key), fmt::format("'{}' is only for {}", key, use));
  }

  fs::path mustExist(const fs::path& path, const std::string& key) const {
    std::error_code absent;
    if (fs::exists(path, absent)) return fs::absolute(path);
    faults_->add(originOf(key), fmt::format("{}: there is no '{}'; a relative path starts from this file's folder", key,
                                            path.string()));
    return {};
  }

  fs::path existing(Parameter<fs::path> ArmSection::*key) const {
    return value(key).empty() ? fs::path() : mustExist(value(key), (own_.*key).spec().name);
  }

  void readJob(Arm& arm, const fs::path& folder) const {
    const fs::path& build = value(&ArmSection::build);
    const fs::path program = build.empty() ? bench::thisProgram() : mustExist(build / "bin" / "penstock", "build");
    if (arm.checkout.empty()) arm.checkout = program.parent_path();
    const fs::path path = existing(&ArmSection::job);
    if (path.empty()) return;
    arm.invocation.words = {program, "run", path};
    try {
      JobFile& job = arm.job.emplace(JobFile::read(value(&ArmSection::job)));
      for (const auto& [section, keys] : {std::pair(sharedSection_, shared_), std::pair(&section_, &own_)}) {
        for (const std::string& assignment : *keys->set) {
          const std::size_t equals = assignment.find('=');
          job.setFromText(assignment.substr(0, equals), assignment.substr(equals + 1),
                          section->find("set")->origin.place);
          arm.invocation.words.push_back("--set=" + assignment);
        }
      }
      for (JobFile::Section& section : job.sections) {
        for (JobFile::Setting& setting : section.settings) {
          if (setting.typed) setting.origin.directory = folder;
        }
      }
      // Another build, or other plugins, may know keys that this program does not.
      const auto namesPlugins = [](const std::string& variable) {
        return variable.starts_with("PENSTOCK_PLUGIN_PATH=");
      };
      if (build.empty() && std::ranges::none_of(joined(&ArmSection::environment), namesPlugins)) checkJob(job);
      if (!build.empty()) askWhetherItDiverts(arm, job);
    } catch (const UsageError& error) {
      faults_->add(originOf("job"), fmt::format("in the job: {}", error.what()));
    }
  }

  const JobFile::Section* sharedSection_;
  const ArmSection* shared_;
  JobFile::Section section_;
  ArmSection own_;
  FaultList* faults_;
};

}  // namespace

bench::Invocation Arm::with(const Texts& options, const fs::path& results) const {
  bench::Invocation longer = invocation;
  if (job) longer.words.insert(longer.words.end(), options.begin(), options.end());
  if (job && divertsOutputs) longer.words.push_back(bench::scratchOption(results));
  return longer;
}

Experiment::Experiment(const fs::path& path) : name(path.stem()) {
  JobFile file = readSections(
      path, {"experiment", {"experiment", "both", "baseline", "modified", "products", "kernels", "nsys", "ncu"}, {}});
  if (name == "." || name == "..") name = path.filename();  // it names a folder of results
  FaultList faults(file.faults);
  const auto section = [&](const char* sectionName) { return file.section(sectionName, {file.name, {}}); };
  bindParameters(settings, section("experiment"), {}, faults);
  bindParameters(products, section("products"), {}, faults);
  bindParameters(kernels, section("kernels"), {}, faults);
  if (file.find("nsys") != nullptr) bindParameters(nsys.emplace(), section("nsys"), {}, faults);
  if (file.find("ncu") != nullptr) bindParameters(ncu.emplace(), section("ncu"), {}, faults);

  const JobFile::Section both = section("both");
  ArmSection shared;
  bindParameters(shared, both, {}, faults);
  const ArmReader baseline(both, shared, section("baseline"), faults);
  const ArmReader modified(both, shared, section("modified"), faults);
  faults.throwIfAny();

  const fs::path folder = fs::canonical(fs::absolute(path).parent_path());
  arms = {baseline.read(folder), modified.read(folder)};
  if (*settings.better == "lower" && (arms[0].job || arms[1].job)) {
    faults.add(section("experiment").find("better")->origin, "a job's score is its events/s, so higher is better");
  }
  faults.throwIfAny();
}

}  // namespace penstock::experiment
