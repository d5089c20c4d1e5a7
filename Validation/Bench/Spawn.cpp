#include "Validation/Bench/Spawn.h"

#include <fcntl.h>

#include <boost/version.hpp>
#include <utility>  // Boost 1.74 forgets it

#if BOOST_VERSION >= 108600
#include <boost/process/v1.hpp>
namespace process = boost::process::v1;
#else
#include <boost/process.hpp>
namespace process = boost::process;
#endif

namespace penstock::bench {

int spawnAndWait(const std::vector<std::string>& words, const std::vector<std::string>& variables,
                 const std::string& directory, std::FILE* output) {
  using Words = std::vector<std::string>;
  // Only this process can write to the lifeline. When it dies, the guard's read returns, and the guard ends the group.
  process::group group;
  process::pipe lifeline;
  fcntl(lifeline.native_sink(), F_SETFD, FD_CLOEXEC);
  process::child guard(
      process::exe = "/bin/sh",
      process::args = Words{"-c", "trap '' TERM HUP; read -r _; kill -TERM 0; sleep 0.5; kill -KILL 0"},
      process::std_in<lifeline, (process::std_out & process::std_err)> process::null, group);

  process::environment environment = boost::this_process::environment();
  for (const std::string& variable : variables) {
    environment[variable.substr(0, variable.find('='))] = variable.substr(variable.find('=') + 1);
  }
  // The group is in the background, where a question to the terminal would stop it for good. Now the question fails.
  Words arguments{"-c", R"(trap '' TTIN TTOU; cd -P -- "${1:-.}" && shift && exec "$@")", "sh", directory};
  arguments.insert(arguments.end(), words.begin(), words.end());
  process::child child(process::exe = "/bin/sh", process::args = arguments, environment,
                       process::std_in<process::null, (process::std_out & process::std_err)> output, group);
  child.wait();
  group.terminate();
  guard.wait();
  constexpr int signalled = 128;
  int status = child.native_exit_code();
  return child.exit_code() + (WIFSIGNALED(status) ? signalled : 0);
}

}  // namespace penstock::bench
