// When a mount begins and ends, and what its command inherits.

#include <csignal>

#include "harness/mounts.hpp"

namespace aes_cluster::test {
namespace {

class MountLife : public Mounts {
 protected:
  MountLife() { ok("aes_cluster --input data/small --output small.enc"); }

  // Its command makes NAME.ready, waits for NAME.go, reads the file, and exits with this code.
  std::string waiting(const std::string& name, int code = 0) {
    return inside("small.enc", "touch " + name + ".ready; until [[ -e " + name +
                                   ".go ]]; do sleep 0.02; done; cmp data/small view/small; exit " +
                                   to_string(code));
  }
  void wait_for(Process& process, const std::string& name) {
    process.wait_until([&] { return exists(name + ".ready"); });
  }
  // For a script: the server is the older child of the script's parent.
  const std::string server = "$(pgrep --parent $PPID --oldest)";
};

TEST_F(MountLife, TheExitCodeIsTheCommandsAndTheMountHasGoneByThen) {
  for (const auto& [command, code] :
       std::map<std::string, int>{{"true", 0},
                                  {"sh -c 'exit 7'", 7},
                                  {"sh -c 'kill -9 $$'", 137},
                                  {"no-such-command", 127},
                                  {"./data", 126},
                                  {"sh -c 'exec 3<view/small; sleep 30 <&3 >/dev/null 2>&1 &'", 0}}) {
    EXPECT_EQ(run(mount("small.enc") + " -- " + command, 20).status, code) << command;
    EXPECT_EQ(count_mounts(), 0U) << command;
  }
}

TEST_F(MountLife, CtrlCEndsItAsItEndsItsCommand) {
  write("../parent.py", "import subprocess, sys\nprint(subprocess.run(sys.argv[1:]).returncode)");
  EXPECT_EQ(
      ok("env --default-signal python3 ../parent.py " + mount("small.enc") + " -- sh -c 'kill -INT $$'").out,
      "-2\n");
  EXPECT_EQ(count_mounts(), 0U);
}

TEST_F(MountLife, TheWorkingFolderMayBeTheMountPoint) {
  EXPECT_EQ(ok("mkdir view && cd view && aes_cluster mount --input ../small.enc --at . -- ls").out,
            "small\n");
}

TEST_F(MountLife, TheCommandStartsAsItWouldWithoutTheMount) {
  write("../look",
        "umask; ulimit -H -c; cat /proc/self/coredump_filter -; grep '^Sig[BI]' /proc/self/status; ls "
        "/proc/self/fd; printf '[%s]' \"$@\"");
  const std::string before = "umask 027; trap '' HUP; echo typed | ";
  const std::string command = "bash ../look --json --help -- '' '[[aa]]' --input= mount";
  EXPECT_EQ(ok(before + mount("small.enc") + " -- " + command).out, ok(before + command).out);
}

TEST_F(MountLife, ASignalReachesTheCommandWhichCanStillRead) {
  for (const std::string& targets : {std::string("$PPID"), "$PPID " + server}) {
    const std::string script = "trap 'cmp data/small view/small && exit 5' TERM; kill " + targets +
                               "; for i in {1..500}; do sleep 0.02; done";
    EXPECT_EQ(run(inside("small.enc", script)).status, 5);
    EXPECT_EQ(count_mounts(), 0U);
  }
}

TEST_F(MountLife, WithoutACommandItLastsUntilASignalOrAnUnmount) {
  for (const int signal : {SIGINT, SIGTERM, 0}) {
    Process process = start("exec env --default-signal " + mount("small.enc"));
    process.wait_until([&] { return exists("view/small"); });
    ok("cmp data/small view/small");
    if (signal == 0) ok("fusermount3 -u view");
    while (signal != 0 && process.running()) {
      process.signal_ranks(signal);
      pause_for(0.02);
    }
    const Outcome outcome = process.wait();
    EXPECT_EQ(outcome.status, 0) << outcome.transcript();
    EXPECT_EQ(count_mounts(), 0U);
  }
}

TEST_F(MountLife, TasksShareOneMountAndEachEndsWithItsOwnCommand) {
  Process first = start(waiting("first", 3));
  wait_for(first, "first");
  Process second = start(waiting("second"));
  wait_for(second, "second");
  EXPECT_EQ(count_mounts(), 1U);
  write("first.go", "");
  EXPECT_EQ(first.wait().status, 3);
  write("second.go", "");
  EXPECT_EQ(second.wait().status, 0);
  EXPECT_EQ(count_mounts(), 0U);
}

TEST_F(MountLife, TasksThatComeAndGoAtOnceAllFindIt) {
  ok("seq 200 | xargs -P 12 -I {} " + mount("small.enc") + " -- cmp data/small view/small");
  EXPECT_EQ(count_mounts(), 0U);
}

TEST_F(MountLife, TheCommandMayUseMpiItself) {
  const Outcome outcome =
      ok(mpirun(3) + mount("small.enc") + " -- aes_cluster --input view/small --output again --json");
  EXPECT_EQ(outcome.number("ranks"), 3);
  check_decrypts("again", "data/small");
  const Outcome piped = run(mpirun(2) + mount("small.enc") + " --key-file /dev/stdin -- true <key");
  EXPECT_TRUE(piped.status != 0 && piped.says("cannot come from standard input")) << piped.transcript();
}

TEST_F(MountLife, APlaceThatIsInUseIsRefusedToOtherDataAndOtherJobs) {
  ok("aes_cluster --input data/zlast --output other.enc");
  Process first = start(waiting("first"));
  wait_for(first, "first");
  for (const std::string& command :
       {mount("other.enc"), mount("small.enc") + " --context x", "SLURM_JOB_ID=7 " + mount("small.enc")})
    fails(1, command + " -- true", {"is in use", "--at"});
  write("first.go", "");
  EXPECT_EQ(first.wait().status, 0);
}

TEST_F(MountLife, WhateverIsKilledTheNextMountWorks) {
  const Outcome of_server = run(inside("small.enc", "kill -9 " + server + "; sleep 0.3; cat view/small"));
  EXPECT_TRUE(of_server.status == 1 && of_server.says("served the mount was killed"))
      << of_server.transcript();
  EXPECT_EQ(count_mounts(), 0U);
  lists(1, inside("small.enc", "kill -9 " + server + "; sleep 0.3"), {"was killed", doubtful_success});

  // The end of a command line ends its server too, so this one waits.
  ok(inside("small.enc", "kill -9 $PPID; sleep 0.5; touch outlived") + R"(; test $? = 137 && sleep 1 &&
     while grep -q " $PWD/view " /proc/self/mounts; do sleep 0.05; done)");
  EXPECT_FALSE(exists("outlived"));
  EXPECT_EQ(count_mounts(), 0U);

  run(inside("small.enc", "server=" + server + "; kill -STOP $server $PPID; kill -9 $server $PPID"));
  EXPECT_EQ(count_mounts(), 1U);
  ok(mount("small.enc") + " -- cmp data/small view/small");
  EXPECT_EQ(count_mounts(), 0U);
}

TEST_F(MountLife, MistakesAreRefusedAndRunNothing) {
  const std::string then = " -- touch ran";
  ok("mkdir view && aes_cluster keygen --output other && aes_cluster --input data");
  refused(3, mount("small.enc") + " --key-file other" + then, {"small.enc", "key"});
  refused(1, mount("absent") + then, {"absent"});
  refused(4, mount("data.enc/sub") + then, {"not the top folder"});
  refused(2, mount("-") + then, {"in place"});
  refused(2, mount("small.enc") + " --", {"no command"});
  refused(2, mount("small.enc") + " ls", {"write -- before it"});
  refused(2, "aes_cluster mount --input small.enc" + then, {"no --at"});
  refused(1, "aes_cluster mount --input small.enc --at ." + then, {"is not empty"});
  refused(1, "aes_cluster mount --input small.enc --at key" + then, {"Not a directory"});
  refused(2, "aes_cluster mount --input data.enc --at data.enc/view" + then, {"inside the encrypted tree"});
}

TEST_F(MountLife, WithoutLibfuseOnlyAMountFails) {
  ok("mkdir broken && touch broken/libfuse3.so.{3,4}");
  const std::string without = "LD_LIBRARY_PATH=broken:$LD_LIBRARY_PATH ";
  ok(without + "aes_cluster verify --input small.enc");
  refused(1, without + mount("small.enc"), {"libfuse 3", "aes_cluster.Archive", "--files-from"});
}

// These two change the devices, but only where their own commands see it.
TEST_F(MountLife, WithoutTheDeviceItSaysWhatToDoInstead) {
  SKIP_UNLESS(geteuid() == 0, "needs root");
  refused(1, "unshare --mount sh -c 'mount -t tmpfs none /dev && " + mount("small.enc") + "'",
          {"/dev/fuse", "aes_cluster.Archive", "--files-from"});
}

TEST_F(MountLife, ItNeedsNoRootAndKeepsOtherUsersOut) {
  SKIP_UNLESS(geteuid() == 0, "needs root");
  write("../as-user", R"sh(
    mount -t tmpfs none /mnt && mknod -m 666 /mnt/fuse c 10 229 && mount --bind /mnt/fuse /dev/fuse
    mkdir /mnt/home && cp small.enc key data/small /mnt/home && cp -L "$(command -v aes_cluster)" /mnt
    chown -R nobody /mnt/home && cd /mnt/home
    as_user="setpriv --reuid nobody --regid nogroup --clear-groups /mnt/aes_cluster mount --key-file key --input small.enc --at view --"
    $as_user bash -c 'server=$(pgrep --parent $PPID --oldest); kill -STOP $server $PPID; kill -9 $server $PPID' || true
    grep -q /mnt/home/view /proc/self/mounts
    $as_user bash -ec 'cmp small view/small; touch ready; until [[ -e go ]]; do sleep 0.02; done' &
    until [[ -e ready ]]; do kill -0 $!; sleep 0.02; done
    cat view/small 2>said || true
    touch go && wait $!
    grep -q 'Permission denied' said
    ! grep /mnt/home/view /proc/self/mounts)sh");
  ok("unshare --mount bash -e ../as-user");
}

}  // namespace
}  // namespace aes_cluster::test
