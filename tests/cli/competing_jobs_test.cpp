// Two jobs never share a partial output, whatever the file system's locks do.

#include <csignal>
#include <list>

#include "harness/destination.hpp"

namespace aes_cluster::test {
namespace {

class CompetingJobs : public Destination, public testing::WithParamInterface<JobKind> {
 protected:
  CompetingJobs() { seal_inputs(); }

  // Starts them at the same moment. Exactly one writes the output, and the others say why they do not.
  void race(const Words& commands) {
    std::list<Process> jobs;
    for (const std::string& command : commands) {
      jobs.emplace_back("until test -e ../go; do sleep 0.001; done; " + command, path("."), environment,
                        aside("racer-" + to_string(++racers_)));
    }
    write("../go", "");
    int winners = 0;
    for (Process& racer : jobs) {
      const Outcome outcome = racer.wait();
      winners += outcome.status == 0 ? 1 : 0;
      if (outcome.status != 0) check_failure(outcome, 1, {outcome.says("exists") ? "exists" : "another job"});
    }
    EXPECT_EQ(winners, 1);
    ok("rm ../go");
    check_output(GetParam());
  }

  const std::string job = GetParam().command;
  const std::string resume = job + (GetParam().resumable ? " --resume" : "");

 private:
  int racers_ = 0;
};
INSTANTIATE_TEST_SUITE_P(, CompetingJobs, testing::ValuesIn(each_job()), testing::PrintToStringParamName());

TEST_P(CompetingJobs, TheSecondIsRefusedAndChangesNothing) {
  constexpr int not_supported_by_driver = 524;  // ENOTSUPP, which only the kernel's headers have
  for (const int answer : {0, ENOSYS, ENOLCK, EIO, EWOULDBLOCK, not_supported_by_driver}) {
    stand_in("flock=" + to_string(answer));
    Process first = start(held_midway() + job + " --threads 1");  // so that no write is under way
    wait_until_held(first);
    refused(1, job + " --force", {"there/out", "another job"});
    if (answer == 0) refused(1, on_another_host() + job + " --force", {"there/out", "another job"});
    const Outcome outcome = release(first);
    ASSERT_EQ(outcome.status, 0) << answer << outcome.transcript();
    check_output(GetParam());
  }
}

TEST_P(CompetingJobs, OneOfManyWins) {
  stand_in("flock=0 no-rename-flags");
  race({job, job, on_another_host() + job, on_another_host() + job});
}

TEST_P(CompetingJobs, OneOfManyTakesOverFromAKilledJob) {
  stand_in("flock=" + to_string(ENOSYS));
  EXPECT_EQ(run(signalled_midway(SIGKILL) + job).status, 128 + SIGKILL);
  race({job, job, job, job});
}

TEST_P(CompetingJobs, OneOfManyResumesAStoppedJob) {
  stand_in("flock=" + to_string(ENOSYS));
  fails(75, signalled_midway(SIGUSR1) + job);
  race({resume, resume, on_another_host() + resume});
}

// These wait out the silence after which another host takes a lock over, so they run on two kinds only.
using OtherHosts = CompetingJobs;
INSTANTIATE_TEST_SUITE_P(, OtherHosts,
                         testing::Values(each_encrypting_job().front(), each_encrypting_job().back()),
                         testing::PrintToStringParamName());

TEST_P(OtherHosts, ResumeAJobThatWasKilled) {
  fails(75, signalled_midway(SIGUSR1) + job);
  EXPECT_EQ(run(signalled_midway(SIGKILL) + resume).status, 128 + SIGKILL);
  EXPECT_GT(ok(on_another_host() + resume + " --json").number("resumed_bytes"), 0);
  check_output(GetParam());
}

TEST_P(OtherHosts, TakeOverFromASuspendedJobWhichThenSpoilsNothing) {
  stand_in("flock=0");
  Process first = start(held_midway() + job + " --force");
  wait_until_held(first);
  first.signal_ranks(SIGSTOP);
  Process second = start(on_another_host() + "LD_PRELOAD=\"$FAULT_SHIM\" " +
                         "FAULT='call=write file=partial after=300000 hold=../second' " + job);
  second.wait_until([&] { return exists("../second"); });
  const std::string theirs = leftovers();
  first.signal_ranks(SIGCONT);
  check_failure(release(first), 1, {"there/out", "taken it over"});
  EXPECT_EQ(leftovers(), theirs);
  EXPECT_FALSE(exists(GetParam().output));

  ok("rm ../second");
  const Outcome outcome = second.wait();
  ASSERT_EQ(outcome.status, 0) << outcome.transcript();
  check_output(GetParam());
}

}  // namespace
}  // namespace aes_cluster::test
