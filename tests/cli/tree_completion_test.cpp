// Completing a published tree replaces nothing unasked, and calls no tree whole that is not. The cases that
// need no process are in tests/unit/tree_completion_test.cpp.

#include "harness/tree_resume.hpp"

namespace aes_cluster::test {
namespace {

class TreeResumeOnAList : public TreeResume {
 protected:
  // After a job on the file b alone, a job on the whole tree must still be let in.
  void check_stays_incomplete() {
    lists(0, "echo b | " + encrypt + " --resume --files-from -", {"still incomplete"});
    lists(4, "aes_cluster verify --input data.enc");
    ok(encrypt + " --resume --force");
  }
};

TEST_F(TreeResumeOnAList, DoesNotHideTheRestOfAFolderThatWasNeverListed) {
  ok("echo d >data/sub/d && chmod 0 data/sub");
  lists(1, unprivileged() + encrypt, {"data/sub"});
  ok("chmod 755 data/sub");
  lists(0, "echo sub/c | " + encrypt + " --resume --files-from -", {"still incomplete"});
  check_stays_incomplete();
  check_encrypted();
}

TEST_F(TreeResumeOnAList, DoesNotHideAFolderThatCouldNotBeListed) {
  ok("touch data/sub/late && chmod 0 data/sub/late");
  lists(1, unprivileged() + encrypt, {"sub/late"});
  ok("rm data/sub/late && echo late >data/sub/late && chmod 0 data/sub");
  lists(1, unprivileged() + encrypt + " --resume", {"data/sub"});
  ok("chmod 755 data/sub");
  check_stays_incomplete();
  check_encrypted();
}

TEST_F(TreeResumeOnAList, DoesNotHideAFileThatAppearedDuringTheJob) {
  Process job = start(with_fault("call=write file=zlast after=100 hold=../held") + encrypt);
  job.wait_until([&] { return exists("../held"); });
  ok("echo late >data/sub/late && rm ../held");
  EXPECT_EQ(job.wait().status, 4);
  check_stays_incomplete();
  check_encrypted();
}

TEST_F(TreeResumeOnAList, DoesNotHideTheRestOfAFolderEvenIfItNamesAllElse) {
  make_file("data/sub/deep/d", 10);
  make_file("data/sub/deep/e", 10);
  ok("chmod 0 data/sub");
  lists(1, unprivileged() + encrypt, {"data/sub"});
  ok("chmod 755 data/sub");
  write("list", "a\nb\nlarge\nzlast\nsub/c\nsub/deep/d\n");
  for (int round = 0; round < 2; ++round)
    lists(0, encrypt + " --resume --files-from list", {"still incomplete"});
  lists(4, "aes_cluster verify --input data.enc", {"sub/deep/e"});
  lists(4, "echo sub | aes_cluster verify --input data.enc --files-from -", {"sub/deep/e"});
  ok(encrypt + " --resume");
  check_encrypted();
}

TEST_F(TreeResumeOnAList, CompletesATreeWhoseListTakesAPartOfTheFolderThatFailed) {
  write("list", "a\nsub/c\n");
  ok("echo d >data/sub/d && chmod 0 data/sub");
  lists(1, unprivileged() + encrypt + " --files-from list", {"data/sub"});
  ok("chmod 755 data/sub && " + encrypt +
     " --resume --files-from list && aes_cluster verify --input data.enc");
  EXPECT_EQ(files("data.enc/sub"), Names{"c.enc"});
}

using TreeCompletion = TreeResume;

TEST_F(TreeCompletion, TakesNoFolderThatAppearedAfterTheJobWasStopped) {
  ok(encrypt);
  stop(decrypt);
  ok("mkdir -m 700 back && echo private >back/mine");
  fails(1, decrypt + " --resume", {"already exists"});
  EXPECT_EQ(ok("stat -c %a back && ls back").out, "700\nmine\n");
  ok("rm -r back && " + decrypt + " --resume");
  check_decrypted();
}

TEST_F(TreeCompletion, HasOneLockUnderEveryNameOfTheTree) {
  encrypt_all_but_one();
  ok("ln -s data.enc latest");
  for (const std::string name : {"latest", "data.enc/."}) {
    Process job = start(with_fault("call=read file=data/zlast after=100 hold=../held") + encrypt +
                        " --resume --output " + name);
    job.wait_until([&] { return exists("../held"); });
    EXPECT_TRUE(exists("data.enc.aes_cluster-lock")) << name;
    job.kill_everything();
    ok("rm ../held");
    ok("rm -r data.enc.aes_cluster-*");
  }
  ok(encrypt + " --resume --output latest");
  check_encrypted();
}

TEST_F(TreeCompletion, KeepsTheTimingLogOfTheFirstAttempt) {
  lists(1, "ln -s absent data/late && " + encrypt + " --follow-links --timings log.h5", {"--resume does"});
  ok("rm data/late && " + encrypt + " --resume --timings log.h5 && test -s log.h5 -a -s log.1.h5");
  check_encrypted();
}

}  // namespace
}  // namespace aes_cluster::test
