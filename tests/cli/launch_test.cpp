// How the program tells its launch from its environment. Variables stand in for the launchers here, so there
// are never other ranks to join: this is what a program that was built for the wrong MPI finds too.
// tests/cluster and tests/sites run the real launchers.

#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

class Launches : public Transcript {
 protected:
  Launches() {
    make_key();
    make_file("data", 1000);
  }

  static std::string step(int task, int tasks) {
    return "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=" + to_string(task) +
           " SLURM_STEP_NUM_TASKS=" + to_string(tasks) + " ";
  }

  static std::string hydra(int rank, int size) {
    return "MPI_LOCALNRANKS=1 PMI_RANK=" + to_string(rank) + " PMI_SIZE=" + to_string(size) + " ";
  }

  // A command line that runs `command` on a terminal, and prints what the terminal shows.
  std::string on_terminal(const std::string& command) {
    write("../on-terminal", command);
    return "script -qec 'exec sh ../on-terminal' /dev/null";
  }

  std::string typed_in_a_shell(const std::string& variables, const std::string& line) {
    write("../typed", line + "\nexit\n");
    return on_terminal(variables + "exec bash --norc -i ../typed");
  }

  void check_works_alone(const std::string& command) {
    ok(command);
    check_decrypts("data.enc", "data");
    ok("rm data.enc");
  }

  void check_does_nothing(const std::string& command) {
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 2) << outcome.transcript();
    EXPECT_EQ(files(), (Names{"data", "key"})) << outcome.transcript();
  }

  const std::string job = "aes_cluster --input data";
  const std::string pty_shell = step(0, 4) + "SLURM_PTY_PORT=40000 ";
};

TEST_F(Launches, OneTaskWorksAloneUnderEveryLauncher) {
  for (const std::string& variables :
       Words{step(0, 1), step(0, 1) + "PMIX_RANK=0 ", step(0, 1) + "PMI_RANK=0 PMI_SIZE=1 ",
             step(0, 1) + "PALS_RANKID=0 ", hydra(0, 1), "PALS_RANKID=0 PMI_RANK=0 PMI_SIZE=1 "}) {
    check_works_alone(variables + job);
  }
}

TEST_F(Launches, MpirunOfOneRankWorksAloneInsideASlurmTask) {
  write("../with-socket",
        "import os, socket, sys\nown, _ = socket.socketpair()\nos.dup2(own.fileno(), 9)\n"
        "os.execvp(sys.argv[1], sys.argv[1:])\n");
  check_works_alone(step(1, 2) + hydra(0, 1) + "PMI_FD=9 python3 ../with-socket " + job);
  check_works_alone(step(1, 2) + "SLURM_TASK_PID=1 OMPI_COMM_WORLD_SIZE=1 " + job);
}

TEST_F(Launches, SrunInsideHydraOfOneRankMakesNoOtherTaskRank0) {
  check_does_nothing(hydra(0, 1) + "PMI_FD=9 " + step(2, 4) + job);
}

TEST_F(Launches, SrunInsideOpenMpiOfOneRankMakesNoOtherTaskRank0) {
  check_does_nothing("OMPI_COMM_WORLD_SIZE=1 PMIX_NAMESPACE=slurm.pmix.7.0 " + step(2, 4) + job);
  check_does_nothing("OMPI_COMM_WORLD_SIZE=1 SLURM_TASK_PID=$$ " + step(2, 4) + "exec " + job);
}

TEST_F(Launches, ABatchScriptRunsOneProcess) {
  check_works_alone("SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=4 " + job);
  EXPECT_EQ(files_starting("aes_cluster-"), Names{});
}

TEST_F(Launches, SlurmTasksThatCannotJoinGetAnMpiType) {
  for (const char* variables : {"", "PMI_RANK=0 PMI_SIZE=4 ", "PALS_RANKID=0 "})
    refused(2, step(0, 4) + variables + job,
            {"4 tasks", "not as one MPI job", "--mpi=pmi", "SLURM_MPI_TYPE"});
}

TEST_F(Launches, HydraGivesTheSizeInsideASlurmStep) {
  refused(2, step(0, 1) + hydra(0, 3) + job, {"3 tasks", "built with", "own mpirun"});
}

TEST_F(Launches, Rank1SpeaksWhereTheSizeIsUnknown) {
  for (const char* variables : {"PALS_RANKID=1 ", "ALPS_APP_PE=1 ", "MPI_LOCALNRANKS=2 PMI_ID=1 "})
    refused(2, variables + job, {"several tasks", "own mpirun"});
}

TEST_F(Launches, NoOtherRankActsAsRank0) {
  for (const std::string& variables :
       Words{step(2, 4), hydra(2, 3), "PMI_RANK=2 PMI_SIZE=3 ", "PALS_RANKID=2 "})
    check_does_nothing(variables + job);
}

TEST_F(Launches, VariablesOfAnOuterLaunchMakeNoOtherRankRank0) {
  check_does_nothing("PMI_RANK=0 PMI_SIZE=1 " + step(2, 4) + job);
  check_does_nothing(step(0, 1) + "PMI_RANK=2 PMI_SIZE=3 " + job);
  check_does_nothing("PMI_RANK=0 PMI_SIZE=1 PALS_RANKID=2 " + job);
}

TEST_F(Launches, ACommandTypedInAPtyShellWorksAlone) {
  for (const char* variables : {"", "PMIX_RANK=0 ", "PMI_RANK=0 PMI_SIZE=4 "})
    check_works_alone(typed_in_a_shell(pty_shell + variables, job));
  check_works_alone(typed_in_a_shell(pty_shell, "answer=$(" + job + " --json)"));
  check_works_alone(typed_in_a_shell(pty_shell, job + " --output - | cat >data.enc"));
  EXPECT_EQ(files_starting("aes_cluster-"), Names{});
}

TEST_F(Launches, TasksDoNotPassForAPtyShell) {
  // srun --pty aes_cluster, then srun aes_cluster in that shell, then another launcher in it.
  check_does_nothing(on_terminal(pty_shell + job));
  check_does_nothing(pty_shell + job);
  check_does_nothing(typed_in_a_shell(pty_shell, hydra(0, 4) + job));
  check_does_nothing(typed_in_a_shell(pty_shell, "PMI_RANK=2 PMI_SIZE=4 " + job));
}

TEST_F(Launches, HydraIsGivenNoDataOnStandardInput) {
  for (const char* name : {"-", "/dev/stdin", "/dev/fd/0"})
    refused(2, hydra(0, 2) + "aes_cluster --output out <data --input " + name, {"standard input", "mkfifo"});
}

TEST_F(Launches, OpenMpi5IsGivenNoDataOnStandardOutput) {
  ok(job);
  const std::string decrypt =
      "OMPI_COMM_WORLD_SIZE=1 PRTE_LAUNCHED=1 aes_cluster decrypt --input data.enc --output - --no-timings";
  refused(2, on_terminal(decrypt + " 2>../errors") + " || { code=$?; cat ../errors >&2; exit $code; }",
          {"standard error", "name a file"});
  ok(decrypt + " | cmp - data");
}

TEST_F(Launches, HelpAndVersionNeedNoMpi) {
  for (const std::string question :
       {"aes_cluster --help", "aes_cluster decrypt --help", "aes_cluster --version"}) {
    const std::string answer = ok(question).out;
    for (const std::string& variables : Words{step(0, 4), step(0, 4) + "PMIX_RANK=0 ", hydra(0, 4)})
      EXPECT_EQ(ok(variables + question).out, answer);
    EXPECT_EQ(ok(step(1, 4) + question).out, "");
  }
}

}  // namespace
}  // namespace aes_cluster::test
