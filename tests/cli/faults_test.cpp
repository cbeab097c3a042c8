#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <csignal>

#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

// Each fault meets a job that was to replace an earlier output. `refused` checks that nothing changed.
class Faults : public TeamTranscript {
 protected:
  Faults() {
    make_key();
    make_file("data", 4 * mib);
    write("data.enc", "an earlier output");
  }
  ~Faults() override { umount2(path("disk").c_str(), MNT_DETACH); }

  // A file system at "disk" that only this test and its commands see.
  bool mount_disk(const char* settings, unsigned long flags = 0) {
    ok("mkdir disk");
    return unshare(CLONE_NEWNS) == 0 && mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
           mount("disk", path("disk").c_str(), "tmpfs", flags, settings) == 0;
  }

  static int last_with_files() { return GetParam().io == "scatter" ? 0 : GetParam().ranks - 1; }
  static std::string on_one_rank(const std::string& fault) {
    return with_fault(fault + " rank=" + to_string(last_with_files()));
  }

  static Words write_modes() {
    if (GetParam().io == "mpiio" || GetParam().direct) return {""};
    return {" --write-mode pwrite", " --write-mode mapped"};
  }

  void check_nothing_lost(const std::string& input) {
    EXPECT_TRUE(read("data") == input);
    EXPECT_EQ(read("data.enc"), "an earlier output");
  }

  const std::string job = team("--input data --force --fragment-size 64K");
};
INSTANTIATE_TEST_SUITE_P(, Faults, testing::ValuesIn(each_data_path()), testing::PrintToStringParamName());

TEST_P(Faults, AFullDisk) {
  SKIP_UNLESS(mount_disk("size=1m"), "needs root, to mount a small disk");
  write("disk/out", "an earlier output");
  for (const std::string& mode : write_modes()) {
    refused(1, job + " --output disk/out" + mode, {"disk/out", "No space left"});
  }
}

TEST_P(Faults, AQuotaReachedMidWay) {
  refused(1, on_one_rank("call=write file=partial after=300000 errno=" + to_string(EDQUOT)) + job,
          {"data.enc", "quota"});
}

TEST_P(Faults, AFileSizeLimit) {
  // Above the size of Open MPI's own shared-memory files.
  ok("truncate -s 24M data");
  for (const std::string& mode : write_modes()) {
    refused(1, "ulimit -f 16384 && " + job + mode, {"data.enc", "File too large"});
  }
}

TEST_P(Faults, AReadError) {
  refused(1, on_one_rank("call=read file=/data$ after=300000 errno=5") + job,
          {"data: ", "Input/output error"});
}

TEST_P(Faults, AReadErrorIsNotDamage) {
  ok("aes_cluster --input data --force");
  refused(1,
          on_one_rank("call=read file=/data.enc$ after=300000 errno=5") +
              team("decrypt --input data.enc --output back --fragment-size 64K"),
          {"data.enc", "Input/output error"});
}

TEST_P(Faults, AWriteError) {
  refused(1, on_one_rank("call=write file=partial after=300000 errno=5") + job,
          {"data.enc", "Input/output error"});
}

TEST_P(Faults, ASyncError) {
  refused(1, on_one_rank("call=sync file=partial errno=5") + job, {"data.enc", "Input/output error"});
}

TEST_P(Faults, ShortReadsAndWritesLoseNothing) {
  for (const std::string fault : {"call=read file=/data$ short=5001", "call=write file=partial short=5001"}) {
    ok(with_fault(fault) + job);
    check_decrypts("data.enc", "data");
  }
}

TEST_P(Faults, AnInputThatEndsEarly) {
  refused(4, on_one_rank("call=read file=/data$ after=300000 short=0") + job, {"data: "});
}

TEST_P(Faults, AReadOnlyFolder) {
  ok("mkdir -m 555 folder");
  refused(1, unprivileged() + job + " --output folder/out", {"folder/out", "Permission denied"});
  SKIP_UNLESS(mount_disk("", MS_RDONLY), "needs root, to mount a read-only disk");
  refused(1, job + " --output disk/out", {"disk/out", "Read-only file system"});
}

TEST_P(Faults, AnUnreadableInput) {
  ok("chmod 000 data");
  refused(1, unprivileged() + job, {"data: ", "Permission denied"});
}

TEST_P(Faults, AKilledRank) {
  environment.erase("OMPI_MCA_odls_base_sigkill_timeout");  // mpirun's usual second of grace
  const std::string input = read("data");
  const Outcome killed = run(on_one_rank("call=write file=partial after=300000 signal=9") + job, 10);
  EXPECT_NE(killed.status, 0);
  if (GetParam().ranks > 1) {
    check_failure(killed, killed.status, {"data: rank " + to_string(last_with_files()), "was killed"});
  }
  check_nothing_lost(input);

  ok(job);
  check_decrypts("data.enc", "data");
  EXPECT_EQ(files(), (Names{"data", "data.enc", "key"}));
}

TEST_P(Faults, AnInputThatChangesWhileItIsRead) {
  for (const std::string change :
       {"echo more >>data", "truncate -s 3M data", "printf x | dd of=data conv=notrunc"}) {
    SCOPED_TRACE(change);
    Process running = start(on_one_rank("call=read file=/data$ after=300000 hold=../held") + job);
    running.wait_until([&] { return exists("../held"); });
    ok(change + " && rm ../held");
    check_failure(running.wait(10), 4, {"data: "});
    EXPECT_EQ(read("data.enc"), "an earlier output");
    EXPECT_EQ(files(), (Names{"data", "data.enc", "key"}));
  }
}

TEST_P(Faults, ASecondJobOnTheSameOutput) {
  make_file("other", mib);
  Process first = start(with_fault("call=write file=partial rank=0 after=300000 hold=../held") + job);
  first.wait_until([&] { return exists("../held"); });
  for (const std::string more : {"", " --resume"}) {
    fails(1, team("--input other --output ./data.enc --force" + more), {"data.enc"});
  }
  ok("rm ../held");
  EXPECT_EQ(first.wait().status, 0);
  check_decrypts("data.enc", "data");
  EXPECT_EQ(files(), (Names{"data", "data.enc", "key", "other"}));
}

TEST_P(Faults, AnOutputThatAppearsMeanwhile) {
  Process running = start(with_fault("call=write file=partial rank=0 after=300000 hold=../held") +
                          team("--input data --output out --fragment-size 64K"));
  running.wait_until([&] { return exists("../held"); });
  ok("echo theirs >out && rm ../held");
  check_failure(running.wait(10), 1, {"out"});
  EXPECT_EQ(read("out"), "theirs\n");
  EXPECT_EQ(files_starting("out"), Names{"out"});
}

TEST_P(Faults, ACrashRevealsNeitherKeyNorOutput) {
  Process running = start("ulimit -c hard && umask 0 && " +
                          with_fault("call=write file=partial rank=0 after=300000 hold=../held") + job);
  running.wait_until([&] { return exists("../held"); });
  EXPECT_EQ(ok("stat -c %a data.enc.aes_cluster-partial-*").out, "600\n");
  ASSERT_EQ(running.ranks().size(), GetParam().ranks);
  for (const pid_t rank : running.ranks()) {
    EXPECT_EQ(ok("awk '/Max core file size/ { print $5 }' /proc/" + to_string(rank) + "/limits").out, "0\n");
  }
  running.signal_ranks(SIGABRT);
  EXPECT_NE(running.wait(10).status, 0);
  EXPECT_TRUE(files_starting("core").empty());
}

using LeavingRank = Transcript;

// As when mpirun kills the other ranks because one has exited with the job's code.
TEST_F(LeavingRank, IsNotReportedOnceTheJobHasItsOutcome) {
  make_key();
  make_file("data", 1000);
  write("data.enc", "an earlier output");
  const Outcome outcome = run(with_fault("") + mpirun(2) + R"sh(sh -c '
    FAULT="call=finalize signal=9 delay=$((${PMIX_RANK:-$PMI_RANK} * 1000))" exec aes_cluster --input data')sh");
  EXPECT_NE(outcome.status, 1) << outcome.transcript();
  check_failure(outcome, outcome.status, {"already exists"});
}

TEST_F(LeavingRank, IsNotReportedWhenASignalStopsAPipe) {
  make_key();
  make_file("data", 4 * mib);
  ok("aes_cluster --input data");
  environment.erase("OMPI_MCA_odls_base_sigkill_timeout");  // time for a wrong message
  const Outcome outcome =
      run(with_fault("call=read file=data.enc after=300000 rank=0 signal=" + to_string(SIGUSR1)) + mpirun(3) +
          "sh -c 'exec aes_cluster decrypt --input data.enc --output - --fragment-size 64K >/dev/null'");
  EXPECT_EQ(outcome.status, 75) << outcome.transcript();
  EXPECT_FALSE(outcome.says("was killed")) << outcome.transcript();
}

using SilentRank = Transcript;

TEST_F(SilentRank, EndsTheJobAfterTheLinkTimeout) {
  make_key();
  make_file("data", 4 * mib);
  for (const std::string io : {"posix", "mpiio"}) {
    fails(1,
          with_fault("call=write file=partial rank=1 after=300000 signal=" + to_string(SIGSTOP)) +
              Team{3, io}.command("--input data --fragment-size 64K --link-timeout 2"),
          {"--link-timeout"});
    EXPECT_FALSE(exists("data.enc"));
  }
}

TEST_F(SilentRank, IsNotOneThatWaitsForASlowDisk) {
  make_key();
  make_file("data", mib);
  for (const std::string fault : {"call=sync file=partial", "call=write file=partial after=100"}) {
    Process running = start(with_fault(fault + " rank=1 hold=../held") + mpirun(2) +
                            "aes_cluster --input data --force --fragment-size 64K --link-timeout 2");
    running.wait_until([&] { return exists("../held"); });
    ok("sleep 3 && rm ../held");
    const Outcome outcome = running.wait();
    ASSERT_EQ(outcome.status, 0) << outcome.transcript();
    check_decrypts("data.enc", "data");
  }
}

}  // namespace
}  // namespace aes_cluster::test
