// One suite of operations, on each file system in the table of tests/sites/README.md.

#include <unistd.h>

#include <csignal>

#include "harness/destination.hpp"

namespace aes_cluster::test {
namespace {

struct FileSystem {
  std::string name;
  std::string stand_in{};  // words for the shim, if it is not a real mount
  std::string programs{};  // those that the next two need
  std::string make{};
  std::string mount{};
  std::string uploading_mount{};  // one that first uploads what the other left in its cache
  bool writes_in_place = true;
  bool ignores_case = false;
  bool has_symlinks = true;
  bool keeps_files_private = true;
};

void PrintTo(const FileSystem& file_system, std::ostream* out) { *out << file_system.name; }

const std::string rclone_mount = "rclone mount ../store there --config '' --cache-dir ../cache";

std::vector<FileSystem> each_file_system() {
  const std::string image = "truncate -s 128M ../image && ";
  return {
      {.name = "exfat",
       .programs = "mkfs.exfat mount.exfat-fuse losetup",
       .make = image + "mkfs.exfat ../image",
       // A loop device that is detached while it is open lasts until it is closed. Only -d keeps this server
       // in the foreground.
       .mount = "device=$(losetup --find --show ../image) && exec 3<$device && losetup --detach $device && "
                "mount.exfat-fuse -d $device there &>/dev/null",
       .ignores_case = true,
       .has_symlinks = false,
       .keeps_files_private = false},
      {.name = "ntfs",
       .programs = "mkntfs lowntfs-3g",
       .make = image + "mkntfs --force --quick ../image",
       .mount = "lowntfs-3g -o no_detach,ignore_case,windows_names ../image there",
       .ignores_case = true,
       .keeps_files_private = false},
      {.name = "bindfs", .programs = "bindfs", .make = "mkdir ../store", .mount = "bindfs -f ../store there"},
      {.name = "rclone",
       .programs = "rclone fusermount3",
       .make = "mkdir ../store",
       .mount = rclone_mount,
       .writes_in_place = false,
       .has_symlinks = false,
       .keeps_files_private = false},
      // No upload starts during a job, so that no test depends on timing.
      {.name = "rclone_cached",
       .programs = "rclone fusermount3",
       .make = "mkdir ../store",
       .mount = rclone_mount + " --vfs-cache-mode writes --vfs-write-back 1h",
       .uploading_mount = rclone_mount + " --vfs-cache-mode writes --vfs-write-back 0s",
       .has_symlinks = false,
       .keeps_files_private = false},
      // An inode of 128 bytes has no room for fractions of a second.
      {.name = "whole_seconds",
       .programs = "mkfs.ext3",
       .make = image + "mkfs.ext3 -I 128 ../image",
       .mount = "mount -o loop ../image there"},
      {.name = "beegfs", .stand_in = "flock=0 no-rename-flags no-folder-replace link-is-symlink"},
      {.name = "cifs",
       .stand_in = "mandatory-flock no-open-rename no-links no-permissions",
       .has_symlinks = false},
      {.name = "no_locks", .stand_in = "flock=" + to_string(ENOSYS) + " no-rename-flags"},
  };
}

class FileSystems : public Destination, public testing::WithParamInterface<FileSystem> {
 protected:
  void SetUp() override {
    const FileSystem& file_system = GetParam();
    if (file_system.mount.empty()) return stand_in(file_system.stand_in);
    SKIP_UNLESS(geteuid() == 0 && run("hash " + file_system.programs).status == 0,
                "needs root, and what scripts/test --with-mounts installs: " + file_system.programs);
    ok(file_system.make);
    // Even root may be forbidden loop devices or FUSE.
    if (const auto refusal = mount_there(file_system.mount)) GTEST_SKIP() << "cannot mount: " << *refusal;
  }

  void TearDown() override {
    if (IsSkipped() || HasFailure()) return;
    EXPECT_EQ(leftovers(), "");
  }

  // What was published must outlast the mount. Besides, until rclone 1.60 has uploaded a file, reading
  // changes its time, and it cannot be opened if its folder was renamed.
  void remount() {
    for (const std::string& command : {GetParam().uploading_mount, GetParam().mount}) {
      if (command.empty()) continue;
      unmount_there();
      // All is uploaded by now, and the cache must forget the folders that an earlier job's output had.
      if (command == GetParam().mount) ok("rm -rf ../cache");
      ASSERT_EQ(mount_there(command), std::nullopt);
    }
  }
};
INSTANTIATE_TEST_SUITE_P(, FileSystems, testing::ValuesIn(each_file_system()),
                         testing::PrintToStringParamName());

TEST_P(FileSystems, HoldFilesPartsPipesAndKeys) {
  ok("aes_cluster --input data --output there/file --fragment-size 64K");
  ok("aes_cluster --input data --output there/file --fragment-size 64K --split 512K");
  ok("cat data | aes_cluster --input - --output there/pipe --fragment-size 64K");
  ok("cat data | aes_cluster --input - --output there/pipe --fragment-size 64K --split 512K");
  ok("aes_cluster --input data --output - --timings stream.h5 >there/stream");
  ok("aes_cluster --input tree/nothing --output there/nothing");
  remount();
  for (const std::string name : {"file", "file.parts", "pipe", "pipe.parts", "stream"}) {
    ok("aes_cluster verify --against data --input there/" + name);
    const Outcome outcome = ok("aes_cluster decrypt --input there/" + name + " --output there/back");
    EXPECT_EQ(outcome.says("does not keep permissions"), !GetParam().keeps_files_private);
    ok("cmp data there/back && rm there/back");
  }
  ok("aes_cluster decrypt --input there/nothing --output there/back && cmp tree/nothing there/back");
  ok("aes_cluster keygen --output there/key && aes_cluster --input data --key-file there/key");
  check_decrypts("data.enc", "data", "--key-file there/key");
}

TEST_P(FileSystems, ReplaceAFileOnlyByForceAndOnlyWithAWholeOne) {
  for (const char* name : {"there/out", "there/out.parts"}) write(name, "an earlier output");
  for (const JobKind& kind : each_encrypting_job()) fails(1, kind.command, {"there/out", "already exists"});
  const JobKind file = each_job().front();
  fails(
      1,
      with_fault("call=write file=partial after=300000 errno=" + to_string(EIO)) + file.command + " --force",
      {"there/out", "Input/output error"});
  EXPECT_EQ(read("there/out"), "an earlier output");
  ok(file.command + " --force");
  remount();
  check_output(file);
}

TEST_P(FileSystems, HoldTreesBothWays) {
  ok("chmod 444 tree/small && chmod 555 tree/sub");
  ok("aes_cluster --input tree --output there/sealed --fragment-size 64K");
  remount();
  ok("aes_cluster verify --input there/sealed --against tree");
  ok("aes_cluster decrypt --input there/sealed --output there/back --fragment-size 64K");
  remount();
  ok("aes_cluster --input there/back --output again");
  ok("diff -r tree there/back && aes_cluster verify --input again --against tree");
}

TEST_P(FileSystems, RestoreALinkOrSayThatTheyCannot) {
  ok("ln -s small tree/link && aes_cluster --input tree --output there/sealed");
  remount();
  const std::string restore = "aes_cluster decrypt --input there/sealed --output there/back";
  if (GetParam().has_symlinks) {
    ok(restore + " && diff -r tree there/back && test -L there/back/link");
  } else {
    lists(1, restore, {"there/back/link", "symbolic links", "incomplete"});
    remount();
    ok("diff -r --exclude link tree there/back && rm there/back.aes_cluster-incomplete");
  }
}

TEST_P(FileSystems, LetAStoppedJobResume) {
  seal_inputs();
  for (const JobKind& kind : each_job()) {
    if (!kind.resumable) continue;
    SCOPED_TRACE(kind.name);
    const Outcome stopped = fails(75, signalled_midway(SIGUSR1) + kind.command);
    EXPECT_EQ(stopped.says("a stopped job starts again"), !GetParam().writes_in_place);
    EXPECT_FALSE(exists(kind.output));
    EXPECT_EQ(ok(kind.command + " --resume --json").number("resumed_bytes") > 0, GetParam().writes_in_place);
    remount();
    check_output(kind);
  }
}

TEST_P(FileSystems, TakeDirectIoOrDoWithout) {
  seal_inputs();
  for (const JobKind& kind : each_job()) {
    SCOPED_TRACE(kind.name);
    if (kind.resumable) fails(75, signalled_midway(SIGUSR1) + kind.command + direct_modes);
    ok(mpirun(kind.resumable ? 2 : 1) + kind.command + direct_modes + " --resume");
    remount();
    if (kind.check.starts_with("aes_cluster")) ok(kind.check + " --read-mode direct");
    check_output(kind);
  }
}

TEST_P(FileSystems, LendTheirFilesOrDoWithout) {
  for (const JobKind& kind : each_encrypting_job()) {
    SCOPED_TRACE(kind.name);
    ok(kind.command + " --write-mode mapped");
    remount();
    ok(kind.check + in_place_mode);
    ok("aes_cluster decrypt --input " + kind.output + " --output back" + in_place_mode +
       (kind.name == "pack" ? " --unpack" : ""));
    ok((kind.name == "tree" || kind.name == "pack" ? "diff -r tree" : "cmp data") +
       std::string(" back && rm -r back"));
    check_output(kind);
  }
}

TEST_P(FileSystems, LetTheNextJobClearUpAfterAKill) {
  for (const JobKind& kind : each_encrypting_job()) {
    SCOPED_TRACE(kind.name);
    EXPECT_EQ(run(signalled_midway(SIGKILL) + kind.command).status, 128 + SIGKILL);
    EXPECT_FALSE(exists(kind.output));
    ok(kind.command + (kind.makes_folder ? " --resume" : ""));
    remount();
    check_output(kind);
  }
}

TEST_P(FileSystems, LetAnIncompleteTreeBeCompleted) {
  const std::string encrypt = unprivileged() + "aes_cluster --input tree --output there/sealed";
  ok("chmod 0 tree/small tree/sub/large");
  lists(1, encrypt, {"tree/small", "tree/sub/large"});
  remount();
  lists(4, "aes_cluster verify --input there/sealed", {"small", "large"});
  ok("chmod 600 tree/small tree/sub/large && " + encrypt + " --resume");
  remount();
  ok("aes_cluster verify --input there/sealed --against tree");

  const std::string decrypt = "aes_cluster decrypt --input sealed --output there/back";
  ok("cp -r there/sealed . && rm sealed/small.enc sealed/sub/large.enc");
  lists(4, decrypt, {"small.enc", "large.enc", "incomplete"});
  remount();
  EXPECT_TRUE(exists("there/back.aes_cluster-incomplete"));
  ok("cp -r there/sealed . && " + decrypt + " --resume && diff -r tree there/back");
}

TEST_P(FileSystems, LetAnUpdateFollowARenameThatChangesOnlyCase) {
  const std::string update = "aes_cluster --input tree --output there/sealed --update";
  ok(update + " && mv tree/small tree/Small && mv tree/sub tree/SUB");
  remount();
  const std::string options = GetParam().ignores_case ? "" : " --delete --force";
  ok(update + options + " --dry-run && " + update + options);
  remount();
  ok("aes_cluster verify --input there/sealed --against tree");
}

TEST_P(FileSystems, GiveRestoredFilesTheirTimes) {
  ok("touch -d @1000000000 tree/small && aes_cluster --input tree && aes_cluster decrypt --input tree.enc "
     "--output there/back");
  remount();
  EXPECT_EQ(ok("stat -c %Y there/back/small").out, "1000000000\n");
}

TEST_P(FileSystems, LetAJobResumeAfterTheirInodesAreNumberedAnew) {
  ok("echo other >there/other && cp data there && aes_cluster --input data --output there/sealed --split "
     "512K");
  for (const std::string job :
       {"--input there/data --output out", "decrypt --input there/sealed.parts --output out"}) {
    remount();
    fails(75, signalled_midway(SIGUSR1) + "aes_cluster " + job + " --fragment-size 64K --threads 1");
    remount();
    EXPECT_GT(ok("stat there/other >/dev/null && aes_cluster " + job + " --resume --json && rm out")
                  .number("resumed_bytes"),
              0);
  }
}

TEST_P(FileSystems, TakeSeveralRanks) {
  ok(mpirun(2) + "aes_cluster --input data --output there/file --fragment-size 64K");
  ok(mpirun(2) + "aes_cluster --input data --output there/file --fragment-size 64K --split 512K");
  ok(mpirun(2) + "aes_cluster --input tree --output there/tree --fragment-size 64K");
  remount();
  ok(mpirun(2) + "aes_cluster decrypt --input there/tree --output there/back --fragment-size 64K");
  remount();
  ok("aes_cluster verify --input there/file --against data");
  ok("aes_cluster verify --input there/file.parts --against data && diff -r tree there/back");
}

TEST_P(FileSystems, KeepCollidingNamesApartOrNameBoth) {
  // Letters outside ASCII collide by rules that only the file system knows.
  for (const char* name : {"Small", "SUB/inner", "\u00c4", "\u00e4"})
    make_file(std::string("tree/") + name, 10);
  make_file("tree/\u00d6", mib + 1);
  make_file("tree/\u00f6", mib + 2);
  ok("mv tree/sub tree/kept && mkdir tree/sub && echo other >tree/sub/inner");
  seal_inputs();
  const std::string encrypt = "aes_cluster --input tree --output there/sealed";
  const std::string decrypt = "aes_cluster decrypt --input tree.enc --output there/back";
  if (!GetParam().ignores_case) {
    ok(encrypt + " && " + decrypt);
    remount();
    ok("aes_cluster verify --input there/sealed --against tree && diff -r tree there/back");
    return;
  }
  const Words both{"collides", "/Small",  "/small",  "/SUB",   "/sub",
                   "/\u00c4",  "/\u00e4", "/\u00d6", "/\u00f6"};
  lists(1, encrypt, both);
  lists(4, "aes_cluster decrypt --input there/sealed --output back", {"incomplete"});
  lists(1, decrypt, both);
  for (const std::string back : {"back", "there/back"}) {
    SCOPED_TRACE(back);
    ok("diff -r tree/kept " + back + "/kept && cmp tree/Small " + back + "/Small && diff -r tree/SUB " +
       back + "/SUB");
    for (const Words& pair : {Words{"/\u00c4", "/\u00e4"}, Words{"/\u00d6", "/\u00f6"}})
      ok("cmp {tree," + back + "}" + pair[0] + " || cmp {tree," + back + "}" + pair[1]);
  }
  ok("rm there/back.aes_cluster-incomplete");
}

TEST_P(FileSystems, KeepASecondJobOut) {
  const JobKind tree = each_encrypting_job().back();
  Process first = start(held_midway() + tree.command);
  wait_until_held(first);
  fails(1, tree.command, {"there/out", "another job"});
  fails(1, on_another_host() + tree.command, {"there/out", "another job"});
  if (GetParam().ignores_case) fails(1, "aes_cluster --input data --output there/OUT", {"another job"});
  const Outcome outcome = release(first);
  ASSERT_EQ(outcome.status, 0) << outcome.transcript();
  remount();
  check_output(tree);
}

class DelayedUploads : public Destination {
 protected:
  void SetUp() override {
    SKIP_UNLESS(geteuid() == 0 && run("hash rclone fusermount3").status == 0,
                "needs root and rclone, which scripts/test --with-mounts installs");
    ok("mkdir ../store");
  }
};

// The files are still waiting in rclone's cache when their folder is renamed.
TEST_F(DelayedUploads, ArriveUnderTheirFinalNames) {
  if (const auto refusal = mount_there(rclone_mount + " --vfs-cache-mode writes --vfs-write-back 2s"))
    GTEST_SKIP() << "cannot mount: " << *refusal;
  ok("aes_cluster --input tree --output there/tree && aes_cluster --input data --output there/data --split "
     "512K");
  ok("aes_cluster --input data --output there/data");
  for (const std::string arguments :
       {"tree --against tree", "data.parts --against data", "data --against data"})
    ok("until aes_cluster verify --input ../store/" + arguments + "; do sleep 0.2; done", 30);
  EXPECT_EQ(files("../store"), (Names{"data", "data.parts", "tree"}));
}

// rclone 1.60 cannot give a file the name of a folder that its cache remembers, but says that it has.
TEST_F(DelayedUploads, ExitZeroOnlyIfTheOutputCanBeRead) {
  if (const auto refusal = mount_there(rclone_mount + " --vfs-cache-mode writes --vfs-write-back 1h"))
    GTEST_SKIP() << "cannot mount: " << *refusal;
  ok("mkdir there/out && echo old >there/out/file && rm -r there/out");
  const Outcome outcome = run("aes_cluster --input data --output there/out");
  if (outcome.status != 0) check_failure(outcome, 1, {"there/out", "choose another --output"});
  ok(outcome.status == 0 ? "aes_cluster verify --input there/out --against data"
                         : "aes_cluster --input data --output there/other");
}

}  // namespace
}  // namespace aes_cluster::test
