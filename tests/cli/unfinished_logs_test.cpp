// The timing logs of jobs that are stopped, or fail.

#include "harness/stopping.hpp"

namespace aes_cluster::test {
namespace {

class UnfinishedLogs : public Stopping, public testing::WithParamInterface<Team> {
 protected:
  const std::string job = GetParam().command("--input data --timings log.h5");
};
INSTANTIATE_TEST_SUITE_P(, UnfinishedLogs, testing::ValuesIn(each_transport()),
                         testing::PrintToStringParamName());

TEST_P(UnfinishedLogs, OfEachAttemptAreKeptAndCountOnlyItsOwnBytes) {
  stop(job);
  stop(job + " --resume");
  ok(job + " --resume");
  double done = 0;
  for (const std::string name : {"log.1.h5", "log.2.h5", "log.h5"}) {
    SCOPED_TRACE(name);
    TimingLog log(path(name));
    EXPECT_EQ(log.texts["outcome"], name == "log.h5" ? "done" : "stopped");
    EXPECT_EQ(log.attributes["exit_code"], name == "log.h5" ? 0 : 75);
    EXPECT_EQ(log.attributes["job_bytes"], size);
    EXPECT_EQ(log.attributes["resumed_bytes"], done);
    EXPECT_GT(log.attributes["bytes"], 0);
    EXPECT_GT(std::ranges::min(log.rank_cpu_seconds), 0) << "every rank has reported";
    done += log.attributes["bytes"];
  }
  EXPECT_EQ(done, size);
  ok("rm data.enc");
  refused(1, job, {"log.h5", "exists"});
}

TEST_P(UnfinishedLogs, TellOfTheFailureAndDoNotHinderTheNextAttempt) {
  const Outcome full = fails(
      1, with_fault("call=write file=partial after=300000 errno=28") + job + " --json --fragment-size 64K",
      {"No space"});
  EXPECT_EQ(full.text("timings"), "log.h5");
  TimingLog log(path("log.h5"));
  EXPECT_EQ(log.texts["outcome"], "failed");
  EXPECT_EQ(log.texts["error"], full.text("error/message"));
  EXPECT_EQ(log.texts["backend"], "cpu");
  EXPECT_GT(log.attributes["bytes"], 0);
  EXPECT_LT(log.attributes["bytes"], size);
  ok(job);
  EXPECT_EQ(files_starting("log"), (Names{"log.1.h5", "log.h5"}));
}

TEST_P(UnfinishedLogs, AreNotWrittenByAJobThatIsRefused) {
  write("data.enc", "something else");
  refused(1, job, {"data.enc", "exists"});
}

using LastLogs = Stopping;

TEST_F(LastLogs, OfAJobThatLosesARankHaveRankZerosFigures) {
  environment.erase("OMPI_MCA_odls_base_sigkill_timeout");  // mpirun's usual second of grace
  const std::string fault = with_fault("call=write file=partial after=300000 signal=9 rank=1");
  EXPECT_NE(run(fault + mpirun(2) + "aes_cluster --input data --timings log.h5 --fragment-size 64K").status,
            0);
  TimingLog log(path("log.h5"));
  EXPECT_EQ(log.texts["outcome"], "failed");
  EXPECT_EQ(log.texts["error"], "a rank or its link was lost");
  EXPECT_EQ(log.attributes["ranks"], 2);
  EXPECT_GT(log.rank_cpu_seconds[0], 0);
  EXPECT_EQ(log.rank_cpu_seconds[1], 0);
}

TEST_F(LastLogs, AreWrittenWhileAPipeIsBlocked) {
  ok("mkfifo ../pipe");
  Process job = start("exec 3<>../pipe; aes_cluster --input data --output - --timings log.h5 >&3");
  ok("head -c 2M ../pipe >/dev/null");
  job.signal_ranks(SIGTERM);
  EXPECT_EQ(job.wait(10).status, 75);
  TimingLog log(path("log.h5"));
  EXPECT_EQ(log.texts["outcome"], "stopped");
  EXPECT_GE(log.attributes["bytes"], mib);
  EXPECT_LE(log.attributes["bytes"], 3 * mib);
}

TEST_F(LastLogs, OfACompressingJobLeaveOutWhatItTookOver) {
  ok("seq 9000000 >text");
  const std::string job = "aes_cluster --input text --compress --threads 1 --timings log.h5 --resume";
  for (int attempt = 0; attempt < 2; ++attempt)
    fails(75, with_fault("call=read file=/text$ after=" + to_string((attempt == 0 ? 12 : 44) * mib) +
                         " signal=10") +
                  job);
  TimingLog second(path("log.h5"));
  ok(job);
  EXPECT_GT(second.attributes["resumed_bytes"], 0);
  EXPECT_EQ(second.attributes["resumed_bytes"] + second.attributes["bytes"],
            TimingLog(path("log.h5")).attributes["resumed_bytes"]);
}

TEST_F(LastLogs, NeverMoveAnotherFile) {
  for (const char* make : {"echo notes >log.h5", R"(cp "$SOURCE/tests/golden/31210bc/timings.h5" log.h5)",
                           "truncate -s 3000 log.h5"}) {
    ok(make);
    refused(1, "aes_cluster --input data --timings log.h5 --resume", {"log.h5", "exists"});
  }
}

TEST_F(LastLogs, StayOutOfTheOutput) {
  ok("mkdir tree && mv data tree && aes_cluster --input tree && mkdir out");
  ok("cd out && " + mpirun(2) + "aes_cluster decrypt --input ../tree.enc --output . --key-file ../key");
  ok("diff -r tree out");
}

}  // namespace
}  // namespace aes_cluster::test
