// An error in a call on attributes or links never passes for a file system that has none.

#include "harness/destination.hpp"

namespace aes_cluster::test {
namespace {

class AttributeFaults : public Destination {
 protected:
  void SetUp() override {
    SKIP_UNLESS(run("strace -o /dev/null true && chmod 600 tree/small && setfacl -m u:4242:rw tree/small && "
                    "setfattr -n user.origin -v lab tree/small tree/sub")
                        .status == 0,
                "needs strace, ACLs and attributes");
  }

  // The prefix of a command in which these calls fail. LeakSanitizer does not work under strace.
  static std::string failing(const std::string& calls, const std::string& error,
                             const std::string& options = "") {
    return "ASAN_OPTIONS=detect_leaks=0 strace -f -qq -o /dev/null " + options + " -e trace=" + calls +
           " -e inject=" + calls + ":error=" + error + " ";
  }
  const std::string unpack = "aes_cluster decrypt --input tree.tar.enc --unpack --output back";
};

TEST_F(AttributeFaults, InReadingFailTheFileAndTheResumeDoesIt) {
  for (const char* calls : {"listxattr,flistxattr", "getxattr,fgetxattr"}) {
    const std::string faulty = failing(calls, "EIO", "-P $PWD/tree/small") + "aes_cluster --input $PWD/tree";
    lists(1, faulty + " --pack", {"tree/small", "Input/output error"});
    lists(1, faulty + "/small --output single", {"tree/small", "Input/output error"});
    lists(1, faulty, {"tree/small", "Input/output error", "incomplete"});
    EXPECT_FALSE(exists("tree.tar.enc") || exists("single") || exists("tree.enc/small.enc"));
    ok("aes_cluster --input tree --resume && aes_cluster decrypt --input tree.enc --output back");
    EXPECT_EQ(ok("stat -c %a back/small && rm -r back tree.enc").out, "600\n");
  }
}

TEST_F(AttributeFaults, InSettingFailTheFileAndTheResumeDoesIt) {
  ok("aes_cluster --input tree --pack && printf '%s\\n' small sub >list");
  for (const std::string error : {"EIO:when=1", "EIO:when=3", "ENOSPC", "ESTALE"}) {
    for (const std::string options : {"", " --files-from list"}) {
      SCOPED_TRACE(error + options);
      ok(options.empty() ? "rm -rf back" : "rm -rf back && mkdir back && touch back/mine");
      lists(1, failing("fsetxattr", error) + unpack + options, {"set its attribute"});
      ok(unpack + options +
         " --resume && getfattr -n user.origin back/small back/sub && getfacl -n back/small | grep 4242");
      EXPECT_EQ(files_starting("back"), Names{"back"});
    }
  }
}

TEST_F(AttributeFaults, InSettingALinksTimeFailItAndTheResumeDoesIt) {
  ok("mkdir links && echo data >links/file && ln -s file links/link && touch -h -d @1000000000 links/link && "
     "aes_cluster --input links");
  const std::string restore = "aes_cluster decrypt --input links.enc --output back";
  for (const char* before : {"rm -rf back", "rm -r back && mkdir back"}) {
    ok(before);
    lists(1, failing("utimensat", "EIO", "-P link") + restore,
          {"back/link: cannot set its modification time"});
    EXPECT_EQ(ok(restore + " --resume && stat -c %Y back/link").out, "1000000000\n");
  }
}

TEST_F(AttributeFaults, ThatMeanThereAreNoneCostOnlyAWarning) {
  ok("aes_cluster --input tree --pack");
  EXPECT_TRUE(ok(failing("fsetxattr", "EOPNOTSUPP") + unpack).says("keep the pack"));
  EXPECT_EQ(ok("stat -c %a back/small").out, "600\n");
}

TEST_F(AttributeFaults, AndRefusedHardLinksLeaveEachNameItsContents) {
  ok("truncate -s 9M tree/small && ln tree/small tree/sub/second && ln tree/small tree/third && aes_cluster "
     "--input tree --pack");
  for (const auto& [calls, error] :
       {std::pair("link,linkat", "EPERM"), {"linkat", "EMLINK"}, {"linkat", "EXDEV"}}) {
    EXPECT_TRUE(ok("rm -rf back && " + failing(calls, error) + unpack).says("a copy of its own"));
    ok("diff -r tree back && getfattr -n user.origin back/third && test $(du -k back/third | cut -f 1) -lt "
       "1000");
    EXPECT_EQ(ok("stat -c '%h %a %y' back/third").out, ok("stat -c '1 %a %y' tree/third").out);
  }
  lists(1, "rm -rf back && " + failing("linkat", "EIO") + unpack, {"back/third", "Input/output error"});
}

}  // namespace
}  // namespace aes_cluster::test
