// What verify --against finds between a pack and a folder, besides contents.

#include <sys/xattr.h>

#include "pack/pax_records.hpp"
#include "typed_jobs.hpp"

namespace aes_cluster {
namespace {

class PackComparisons : public TypedJobs {
 protected:
  PackComparisons() { make_data(); }

  static void make_data() {
    fs::remove_all("data");
    for (const char* name : {"data/a", "data/sub/b", "data/twin"}) write(name, "the same in each");
    fs::create_hard_link("data/sub/b", "data/sub/c");
    fs::create_symlink("a", "data/link");
    for (const char* name : {"data", "data/sub"}) fs::permissions(name, fs::perms(0755));
    set_times();
  }
  static void set_time(const Path& path, timespec time) {
    const std::array times{time, time};
    ASSERT_EQ(utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW), 0);
  }
  static void set_times() {
    for (const auto& [path, kind] : contents_of("data")) set_time(Path("data") / path, {1000, 123456789});
  }
  static void set_attribute(const char* path, const char* name, const std::string& value) {
    ASSERT_EQ(setxattr(path, name, value.data(), value.size(), 0), 0);
  }

  // After `change`, that one entry fails. The data is then made anew.
  void check_finds(const std::string& words, const std::function<void()>& change) const {
    ok(verify);
    change();
    ends(4, verify, {words, "1 failure"});
    ok(verify + " --contents-only");
    make_data();
  }

  const std::string pack = "--input data --pack --no-sync --force";
  const std::string verify = "verify --input data.tar.enc --against data";
};

TEST_F(PackComparisons, FindAnotherModeOrTime) {
  ok(pack);
  const std::string differs = ": differs from the pack in its ";
  check_finds("data/a" + differs + "mode (0640, not 0600)",
              [] { fs::permissions("data/a", fs::perms(0640)); });
  check_finds("data/sub" + differs + "mode", [] { fs::permissions("data/sub", fs::perms(0700)); });
  for (const std::string path : {"data", "data/a", "data/sub", "data/link"})
    check_finds(path + differs + "modification time", [&] { set_time(path, {1000, 123456788}); });
}

TEST_F(PackComparisons, FindHardLinksThatOnlyOneSideHas) {
  ok(pack);
  check_finds("data/sub/c: is a hard link to data/sub/b in the pack, but not here", [] {
    fs::remove("data/sub/c");
    fs::copy("data/sub/b", "data/sub/c");
    set_times();
  });
  check_finds("data/twin: is a hard link to data/a here, but not in the pack", [] {
    fs::remove("data/twin");
    fs::create_hard_link("data/a", "data/twin");
    set_times();
  });
  fs::create_hard_link("data/a", "outside");
  ok(verify);
}

TEST_F(PackComparisons, FindOtherAttributesAndAcls) {
  const std::string acl = acl_from_text("user::rw-,user:0:r--,group::---,mask::---,other::---").value_or("");
  ok(pack);
  check_finds("its ACL", [&] { set_attribute("data/a", access_acl_name, acl); });
  check_finds("its default ACL", [&] { set_attribute("data/sub", default_acl_name, acl); });
  check_finds("its attribute user.origin", [] { set_attribute("data/a", "user.origin", ""); });
  set_attribute("data/a", "user.origin", "lab");
  ok(pack);
  check_finds("its attribute user.origin", [] { set_attribute("data/a", "user.origin", "field"); });
  ends(4, verify, {"its attribute user.origin"});
}

TEST_F(PackComparisons, ReportOneFailureForOneChange) {
  ok(pack);
  append("data/a", "more");
  ends(4, verify, {"data/a", "1 failure"});
  ends(4, verify + " --contents-only", {"data/a"});
  make_data();
  write("data/sub/new", "");
  ends(4, verify, {"data/sub/new", "1 failure"});
}

TEST_F(PackComparisons, PassOverWhatIsLeftOut) {
  ok(pack);
  write("data/sub/b.tmp", "");
  fs::permissions("data/a", fs::perms(0700));
  ok(verify + " --exclude *.tmp --exclude /a");
  fs::permissions("data/sub", fs::perms(0700));
  ok(verify + only("sub/c\n"));
}

TEST_F(PackComparisons, OnlyWarnOfTimesThatAFileSystemHasRounded) {
  ok(pack);
  EXPECT_FALSE(ok(verify).says("warning"));
  set_time("data/a", {1000, 0});
  set_time("data/twin", {1000, 123456700});
  ok(verify, {"warning: data/a differs from the pack in its modification time, and 1 more"});
}

TEST_F(PackComparisons, AreTheOnlyUseOfContentsOnly) {
  ok(pack);
  refused(2, "verify --input data.tar.enc --contents-only", {"--against"});
}

}  // namespace
}  // namespace aes_cluster
