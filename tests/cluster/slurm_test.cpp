#include "cluster.hpp"
#include "harness/oracles.hpp"

namespace aes_cluster::test {
namespace {

class Slurm : public ClusterTranscript {
 protected:
  void SetUp() override { require_cluster(""); }

  // The test cluster's hosts have two CPUs.
  static std::string sbatch(const std::string& job, const std::string& options = "") {
    return "sbatch --cpus-per-task=2 --output=job.log " + options + " \"$SOURCE/jobs/" + job + "\" ";
  }

  // Waits for the queue to empty, then prints the end of job 1. `sbatch --wait` polls at ever longer
  // intervals.
  const std::string await_job = R"sh(
    while [[ -n $(squeue --noheader) ]]; do sleep 0.1; done
    cat job.log >&2
    scontrol show job 1 | grep -oE '(JobState|Restarts| ExitCode)=\S+' | xargs)sh";
};

TEST_F(Slurm, SrunNeedsNothingButTheInput) {
  make_file("big.bin", 80 * mib + 11);
  ok(on_cluster("salloc --nodes=4 srun aes_cluster --input big.bin"));
  EXPECT_EQ(files(), (Names{"big.bin", "big.bin.enc"}));
  const Names logs = files_starting("aes_cluster-");
  ASSERT_EQ(logs.size(), 1);
  TimingLog log(path(*logs.begin()));
  EXPECT_EQ(log.attributes["ranks"], 4);
  for (const auto& [name, value] : Environment{{"slurm_cluster", "test"},
                                               {"slurm_partition", "main"},
                                               {"slurm_job_id", "1"},
                                               {"slurm_step_id", "0"}})
    EXPECT_EQ(log.texts[name], value);
  EXPECT_GT(std::ranges::min(log.phases["cipher"]), 0);
  check_decrypts("big.bin.enc", "big.bin");

  SKIP_UNLESS(run(R"("$PYTHON" -c 'import cryptography.cobblestone')").status == 0,
              "the rest needs Python's cryptography 50 or later, which scripts/test installs");
  const std::string peer = R"("$PYTHON" "$SOURCE/tests/cli/harness/cobblestone_peer.py" )";
  ok(peer + "decrypt ~/.config/aes_cluster/key <big.bin.enc | cmp - big.bin");
  ok(peer + "encrypt ~/.config/aes_cluster/key <big.bin >theirs.enc");
  ok(on_cluster("srun --nodes=4 aes_cluster decrypt --input theirs.enc") + " && cmp theirs big.bin");
}

TEST_F(Slurm, TheLogsOfABatchJobAreLeftOutOfItsFolder) {
  make_key();
  make_file("data/a", 100);
  write("job.sh", R"sh(#!/bin/bash -e
    srun aes_cluster --input data --pack --no-timings
    srun aes_cluster verify --input data.tar.enc --against data --no-timings 2>data/step.log
    srun --output=data/own-%j.log aes_cluster --input data --no-timings)sh");
  ok(on_cluster("touch job.log; sbatch --nodes=2 --output=data/batch.log job.sh" + await_job));
  EXPECT_NE(read("data/batch.log").find("warning: data/batch.log"), std::string::npos)
      << read("data/batch.log");
  EXPECT_NE(read("data/step.log").find("aes_cluster: verified"), std::string::npos) << read("data/step.log");
  ok("aes_cluster verify --input data.enc --against data");
}

TEST_F(Slurm, WithoutPmixOneTaskWorksAndSeveralGetTheHint) {
  make_key();
  make_file("data", mib);
  refused(2, on_cluster("srun --nodes=4 aes_cluster --input data", "--mpi none"), {"--mpi=pmix"});
  ok(
      on_cluster("srun aes_cluster --input data\n"
                 "srun --nodes=4 --mpi=pmix aes_cluster verify --input data.enc --against data",
                 "--mpi none"));
  EXPECT_EQ(files_starting("aes_cluster-").size(), 2);
}

TEST_F(Slurm, ANodeLocalFileIsDoneByTheRanksOfItsNode) {
  make_key();
  make_file("data", 5 * mib);
  const std::string job =
      "cp data /run/local\nsrun --nodes=3 --ntasks=6 --distribution=cyclic aes_cluster --input "
      "/run/local/data --json --fragment-size 256K";
  refused(1, on_cluster(job + " --io mpiio"), {"/run/local/data", "scatter"});
  const Outcome outcome = ok(on_cluster(job + " --timings log.h5\ncp /run/local/data.enc ."));
  EXPECT_EQ(outcome.text("io"), "posix");
  EXPECT_TRUE(outcome.says("2 of 6 ranks")) << outcome.transcript();
  EXPECT_EQ(TimingLog(path("log.h5")).rank_bytes[1], 0);
  EXPECT_GT(TimingLog(path("log.h5")).rank_bytes[3], 0);
  check_decrypts("data.enc", "data");
}

TEST_F(Slurm, ASlowLinkShowsInTheLog) {
  make_key();
  make_file("data", 8 * mib);
  ok(on_cluster(
      "srun --nodes=2 aes_cluster --input data --io scatter --no-overlap --fragment-size 1M --timings log.h5",
      "--nodes 2 --rate 100mbit"));
  TimingLog log(path("log.h5"));
  // Half the file crosses the link each way, which at this rate cannot take under 0.6 s in all.
  double communication = 0;
  for (const char* phase : {"scatter", "gather"}) communication += std::ranges::max(log.phases[phase]);
  EXPECT_GT(communication, 0.3);
  check_decrypts("data.enc", "data");
}

TEST_F(Slurm, APipeGoesToRank0) {
  make_key();
  make_file("data", 20 * mib + 1);
  ok(on_cluster("cat data | srun --nodes=3 --input=0 aes_cluster --input - --output data.enc", "--nodes 3"));
  check_decrypts("data.enc", "data");
}

struct Killing {
  std::string name;
  std::string placement;
  std::string io;
  int rank;
  std::string host;
};

class KilledRank : public Slurm, public testing::WithParamInterface<Killing> {};
INSTANTIATE_TEST_SUITE_P(, KilledRank,
                         testing::Values(Killing{"mpiio", "--nodes=3", "mpiio", 2, "node2"},
                                         Killing{"posix", "--nodes=3", "posix", 0, "node0"},
                                         Killing{"scatter", "--nodes=3", "scatter", 1, "node1"},
                                         Killing{"one_node", "--nodes=1 --ntasks=3 --overcommit", "mpiio", 2,
                                                 "node0"}),
                         [](const auto& killing) { return killing.param.name; });

TEST_P(KilledRank, EndsAJobUnderBareSrun) {
  make_key();
  const std::string input = make_file("data", 16 * mib);
  write("data.enc", "an earlier output");
  const Killing& killing = GetParam();
  const std::string job = "srun " + killing.placement + " " +
                          with_fault("call=write file=partial delay=200 tally=../writes") +
                          "sh -c 'echo $$ >../pid-$SLURM_PROCID; exec aes_cluster --input data --force "
                          "--fragment-size 16K --io " +
                          killing.io + "'";
  const Outcome outcome = run(on_cluster(job + R"sh( &
    until [[ -s ../writes && $(wc -l <../writes) -gt 10 ]]; do sleep 0.02; done
    kill -KILL $(<../pid-)sh" + to_string(killing.rank) +
                                             R"sh()
    SECONDS=0
    wait $! || { code=$?; echo $SECONDS; exit $code; })sh",
                                         "--nodes 3"),
                              60);
  ASSERT_FALSE(outcome.out.empty()) << outcome.transcript();
  EXPECT_LE(std::stoi(outcome.out), 10) << outcome.transcript();
  check_failure(outcome, outcome.status,
                {"data: rank " + to_string(killing.rank) + " on " + killing.host + " was killed"});
  EXPECT_EQ(read("data.enc"), "an earlier output");
  EXPECT_TRUE(read("data") == input);
}

class CutLink : public Slurm, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(, CutLink, testing::Values("posix", "mpiio", "scatter"),
                         [](const auto& io) { return std::string(io.param); });

TEST_P(CutLink, EndsTheRanksAfterTheLinkTimeout) {
  make_key();
  const std::string input = make_file("data", 16 * mib);
  write("data.enc", "an earlier output");
  const std::string job =
      "aes_cluster --input data --force --fragment-size 16K --link-timeout 2 --io " + std::string(GetParam());
  // srun itself would wait for the lost node until Slurm gave it up, so each rank's exit code is noted.
  Process cluster = start(on_cluster(
      "srun --nodes=3 " + with_fault("call=write file=partial delay=20 tally=../writes") + "sh -c '" + job +
          " 2>../errors-$SLURM_PROCID; echo $? >../code-$SLURM_PROCID' &\n" + R"sh(
    until [[ -s ../writes && $(wc -l <../writes) -gt 20 ]]; do sleep 0.02; done
    test-cluster cut node2
    touch ../cut
    sleep infinity)sh",
      "--nodes 3"));
  cluster.wait_until([&] { return exists("../cut"); });
  const double cut = now();
  cluster.wait_until([&] { return exists("../code-0") && !read("../code-0").empty(); });
  EXPECT_LT(now() - cut, 2 + 8);
  check_failure({job, std::stoi(read("../code-0")), "", read("../errors-0")}, 1, {"--link-timeout"});
  EXPECT_EQ(read("data.enc"), "an earlier output");
  EXPECT_TRUE(read("data") == input);
}

TEST_F(Slurm, JobOneGpu) {
  make_key();
  make_file("my data; $x", 3 * mib);
  EXPECT_EQ(
      ok(on_cluster(sbatch("one-gpu.sbatch") + "--input 'my data; $x' >&2" + await_job, "--mpi none")).out,
      "JobState=COMPLETED Restarts=0 ExitCode=0:0\n");
  check_decrypts("my data; $x.enc", "my data; $x");
}

TEST_F(Slurm, JobManyNodes) {
  make_key();
  make_file("my data", 3 * mib);
  EXPECT_EQ(ok(on_cluster(sbatch("many-nodes.sbatch") + "--input 'my data' --timings log.h5 >&2" + await_job,
                          "--mpi none"))
                .out,
            "JobState=COMPLETED Restarts=0 ExitCode=0:0\n");
  EXPECT_EQ(TimingLog(path("log.h5")).attributes["ranks"], 4);
  check_decrypts("my data.enc", "my data");
}

class Requeue : public Slurm {
 protected:
  Requeue() {
    make_key();
    make_file("my data", 64 * mib);
    // In its first turn the job crawls, and would need minutes.
    write("../bin/slow-at-first",
          "#!/bin/sh\n[ \"${SLURM_RESTART_COUNT:-0}\" = 0 ] || exec aes_cluster \"$@\"\nexec " +
              with_fault("call=write file=partial delay=100 tally=../writes") + "aes_cluster \"$@\"\n");
    ok("chmod +x ../bin/slow-at-first");
    environment["AES_CLUSTER"] = "slow-at-first";
  }

  const std::string arguments = "--input 'my data' --fragment-size 16K --json >&2";
  const std::string await_writes =
      "\nuntil [[ -s ../writes && $(wc -l <../writes) -gt 10 ]]; do sleep 0.05; done\n";
};

TEST_F(Requeue, StopsBeforeTheTimeLimitAndResumes) {
  // With this limit the signal is due at once, and Slurm sends it at its next half-minute check.
  const Outcome job = ok(on_cluster(sbatch("requeue.sbatch", "--time=2") + arguments + await_job), 120);
  EXPECT_EQ(job.out, "JobState=COMPLETED Restarts=1 ExitCode=0:0\n") << job.transcript();
  EXPECT_GT(ok("sed -n '/^{/,/}$/p' job.log | grep -oE '\"resumed_bytes\": ?[0-9]+' | sed 's/.*/{&}/'")
                .number("resumed_bytes"),
            0);
  check_decrypts("my data.enc", "my data");
  EXPECT_EQ(files_starting("my data"), (Names{"my data", "my data.enc"}));
}

TEST_F(Requeue, ACancelledJobStaysCancelledAndResumable) {
  const Outcome job =
      ok(on_cluster(sbatch("requeue.sbatch") + arguments + await_writes + "scancel 1" + await_job));
  EXPECT_TRUE(job.out.starts_with("JobState=CANCELLED Restarts=0")) << job.transcript();
  EXPECT_GT(ok("aes_cluster --input 'my data' --resume --json").number("resumed_bytes"), 0);
  check_decrypts("my data.enc", "my data");
}

TEST_F(Requeue, GivesUpAfterTheLastRestart) {
  environment["AES_CLUSTER_MAX_RESTARTS"] = "0";
  const Outcome job = ok(on_cluster(sbatch("requeue.sbatch") + arguments + await_writes +
                                    "scancel --signal=USR1 1" + await_job));
  EXPECT_EQ(job.out, "JobState=FAILED Restarts=0 ExitCode=75:0\n") << job.transcript();
}

}  // namespace
}  // namespace aes_cluster::test
