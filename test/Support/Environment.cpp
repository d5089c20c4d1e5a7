#include "test/Support/Environment.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

namespace penstock::test {

namespace fs = std::filesystem;

namespace {

fs::path fromEnvironment(const char* variable, const fs::path& fallback) {
  const char* value = std::getenv(variable);
  return value != nullptr ? fs::path(value) : fallback;
}

}  // namespace

fs::path sourceDirectory() { return fromEnvironment("PENSTOCK_SOURCE_DIR", PENSTOCK_SOURCE_DIR); }

fs::path sharedDirectory() {
  return fromEnvironment("PENSTOCK_SHARED_DIR", sourceDirectory().parent_path() / "shared");
}

bool haveShared(const fs::path& part) {
  if (fs::exists(sharedDirectory() / part)) return true;
  EXPECT_EQ(std::getenv("PENSTOCK_SHARED_DIR"), nullptr) << "PENSTOCK_SHARED_DIR is set, but lacks " << part;
  return false;
}

TempDirectory::TempDirectory(const fs::path& parent) {
  std::string name = parent / "penstock-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
  path_ = name;
}

TempDirectory::~TempDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path TempDirectory::write(const std::string& name, std::string_view content) const {
  fs::path file = path_ / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

std::string readFile(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

void applySettings(JobFile& job, const std::vector<std::string>& settings) {
  for (const std::string& setting : settings) {
    const std::size_t equals = setting.find('=');
    job.setFromText(setting.substr(0, equals), setting.substr(equals + 1), "the test");
  }
}

ProgramRun runProgram(const std::vector<std::string>& command) {
  const TempDirectory directory;
  const fs::path out = directory.path() / "out";
  const fs::path err = directory.path() / "err";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  pid_t child = 0;
  const int error = posix_spawnp(&child, words.front(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::runtime_error("cannot run " + command.front());
  int status = 0;
  waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), readFile(out), readFile(err)};
}

fs::path binDirectory() { return fs::read_symlink("/proc/self/exe").parent_path(); }

ProgramRun runPenstock(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), binDirectory() / "penstock");
  return runProgram(arguments);
}

bool haveMpi() {
  return std::filesystem::exists(binDirectory() / "../lib/penstock/mpi/libPenstockMpi.so") &&
         runProgram({"sh", "-c", "command -v mpirun"}).status == 0;
}

std::vector<std::string> underMpirun(unsigned ranks, const std::vector<std::string>& command) {
  std::vector<std::string> words{"mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
                                 "-n",     std::to_string(ranks)};
  // Shared memory and loopback only; and no waiting for the others once a rank has failed.
  for (const auto& [name, value] :
       {std::pair("pml", "ob1"), std::pair("btl", "self,vader"), std::pair("oob_tcp_if_include", "lo"),
        std::pair("odls_base_sigkill_timeout", "0")}) {
    words.insert(words.end(), {"--mca", name, value});
  }
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

}  // namespace penstock::test
