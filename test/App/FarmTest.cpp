// Jobs that a batch system starts: under a real Slurm, and with the variables that other launchers set.

#include <fmt/format.h>

#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

using testing::HasSubstr;

class Farm : public testing::Test {
 protected:
  // In the folder, with the program on the PATH. It ends at the first command that fails.
  ProgramRun runScript(const std::string& script, const std::string& wrapper = "env") const {
    folder_.write("script", R"sh(
      unset "${!SLURM_STEP@}" "${!SLURM_SUBMIT@}"
      export PENSTOCK_ROLL_CALL_SECONDS=120
      events() { grep -oP '^\d+(?= events? in )' | sort | xargs; }
      await() { until "$@"; do ((SECONDS < 180)); sleep 0.05; done; }
      has_ended() { [[ -z $(squeue --noheader) ]]; }
      is_whole() { penstock merge --output merged "$1" >&2 && diff -r -x '.*' merged whole && rm -r merged "$1"; }
      penstock run job.toml --shard 0/1 --set outputs.tables.directory=whole >&2
    )sh" + script);
    return runProgram({"bash", "-c", R"(cd "$1" && PATH=$2:$PATH exec "$3" bash -eux -o pipefail script)", "bash",
                       folder_.path(), binDirectory(), wrapper});
  }

  void expectUnderSlurm(const std::string& script, const std::string& output) const {
    constexpr int hasNoSlurm = 77;
    const ProgramRun run = runScript(script, sourceDirectory() / "test/App/with-slurm.bash");
    if (run.status == hasNoSlurm) GTEST_SKIP() << run.out;
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(run.out, output) << run.err;
  }

  void writeArrayScriptOfManual() const {
    const std::string manual = readFile(sourceDirectory() / "docs/using/cluster.md");
    const std::size_t start = manual.find("#!/bin/sh\n#SBATCH --array");
    folder_.write("array.sh", manual.substr(start, manual.find("```", start) - start));
  }

  std::string testModules_ = binDirectory() / "../lib/libTestModules.so";
  TempDirectory folder_;
  std::filesystem::path job_ = folder_.write("job.toml", R"(
    process = {backend = "cpu", events = 48}
    source = {type = "ExampleSource", length = 2}
    outputs.tables = {type = "CsvOutput", directory = "tables", keep = "source"})");
};

TEST_F(Farm, TheManualsArrayScriptDoesTheWholeJob) {
  writeArrayScriptOfManual();
  expectUnderSlurm(R"sh(
    sbatch array.sh >&2
    await has_ended
    cat slurm-*.out | events
    is_whole tables)sh",
                   "3 3 3 3 3 3 3 3 3 3 3 3 3 3 3 3\n");
}

TEST_F(Farm, ARequeuedTaskGoesOnWhereItStopped) {
  if (runPenstock({"describe", "Hdf5Output"}).status != 0) GTEST_SKIP() << "needs the Hdf5 plugin";
  writeArrayScriptOfManual();
  // The job is too long to end by itself, and says when it has reached its sixth event.
  folder_.write("long/job.toml", fmt::format(R"(
    process = {{plugins = "{}", backend = "cpu", on_error = "skip"}}
    source = {{type = "TestNumbers", count = 1000000000000}}
    modules.more = {{type = "TestRepeat", numbers = "source", most_rows = 200}}
    outputs.file = {{type = "Hdf5Output", path = "out.h5", keep = "more"}})",
                                             testModules_));
  expectUnderSlurm(R"sh(
    cd long
    job=$(sbatch --parsable --array=0 --output=log ../array.sh)_0
    await grep -qs 'was skipped' log
    scontrol requeuehold "$job"
    is_pending() { [[ $(squeue --noheader --format=%T) == PENDING ]]; }
    await is_pending
    mv log first
    scontrol update JobId="$job" StartTime=now+2  # slurmd refuses a job in the second in which it was ended
    scontrol release "$job"
    await grep -qs 'was skipped' log
    scancel --batch --signal=TERM "$job"
    await has_ended
    grep -o 'interrupted by SIGTERM' first log
    grep -q "^Resumed: earlier runs had stored $(events <first) events" log)sh",
                   "first:interrupted by SIGTERM\nlog:interrupted by SIGTERM\n");
}

TEST_F(Farm, TasksOfSrunShareOneJobWhateverItsMpi) {
  expectUnderSlurm(R"sh(
    for mpi in none pmi2 pmix; do
      [[ $mpi != pmix || $(srun --mpi=list 2>&1) == *pmix* ]] || mpi=none
      srun --mpi=$mpi -n 3 penstock run job.toml | events
      is_whole tables
    done
    ls -A | grep -c penstock-tasks || true)sh",
                   "16 16 16\n16 16 16\n16 16 16\n0\n");
}

TEST_F(Farm, NoTaskOfSrunLeavesEventsToNobody) {
  expectUnderSlurm(R"sh(
    srun -n 3 sh -c 'exec penstock run job.toml --set outputs.tables.directory=of-$((SLURM_PROCID / 2))' | events
    srun -n 2 sh -c 'mkdir in-$SLURM_PROCID && cd in-$SLURM_PROCID && cp ../job.toml . && penstock run job.toml' | events
    srun -n 2 sh -c 'exec penstock run job.toml --overwrite --shard $SLURM_PROCID/4' | events
    PENSTOCK_ROLL_CALL_SECONDS=0.2 srun -n 2 sh -c '[ $SLURM_PROCID = 0 ] || penstock run job.toml' 2>log || echo $?
    grep -o 'give --shard 0/1' log)sh",
                   "24 24 48\n48 48\n12 12\n2\ngive --shard 0/1\n");
}

TEST_F(Farm, ABatchScriptWithRoomForSeveralTasksDoesTheWholeJob) {
  expectUnderSlurm(R"sh(
    sbatch -n 4 --output=plain --wrap 'penstock run job.toml' >&2
    srun -n 2 sh -c '[ $SLURM_PROCID = 0 ] || sbatch -n 2 --output=nested --wrap "penstock run job.toml --set outputs.tables.directory=other"' >&2
    await has_ended
    cat plain nested | events)sh",
                   "48 48\n");
}

TEST_F(Farm, TasksOfMpichShareTheEventsAndTheDevices) {
  folder_.write("device.toml", fmt::format(R"(
    process = {{plugins = "{}", backend = "emulated", keep = "more"}}
    source = {{type = "TestNumbers", count = 48}}
    modules.more = {{type = "TestRepeat", numbers = "source"}})",
                                           testModules_));
  const ProgramRun run = runScript(R"sh(
    task() { PMI_SIZE=2 PMI_RANK=$1 MPI_LOCALNRANKS=2 MPI_LOCALRANKID=$1 penstock run device.toml --devices $2 >log$1; }
    for other in 0,1,2 3,4; do
      task 0 0,1,2 &
      task 1 $other
      wait $!
      cat log0 log1 | events
      for log in log0 log1; do grep -o 'the emulated device' $log | wc -l; done
    done)sh");
  EXPECT_EQ(run.out, "24 24\n2\n1\n24 24\n3\n2\n") << run.err;
}

TEST_F(Farm, TasksOfMpichThatAreNotToldTheirNumberNeedAShard) {
  const ProgramRun run = runScript(R"sh(
    export PMI_PORT=unused:0 MPI_LOCALNRANKS=1 MPI_LOCALRANKID=0
    for PMI_ID in 0 1; do
      export PMI_ID
      penstock run job.toml 2>log || echo $?
      grep -o -- -pmi-port log
      penstock run job.toml --shard $PMI_ID/2 | events
    done
    is_whole tables)sh");
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(run.out, "2\n-pmi-port\n24\n2\n-pmi-port\n24\n") << run.err;
}

TEST_F(Farm, TheTrialsOfBenchAreNoTasks) {
  const ProgramRun run = runScript(R"sh(
    SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=1 PENSTOCK_ROLL_CALL_SECONDS=0.1 \
      penstock run job.toml --set process.scratch_outputs=trial)sh");
  EXPECT_THAT(run.out, HasSubstr("48 events in")) << run.err;
}

}  // namespace
}  // namespace penstock::test
