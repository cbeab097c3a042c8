// What --resume guarantees for a tree: it proves earlier work, uses no keystream twice, and
// can finish whatever a job could begin.

#include <unistd.h>

#include <climits>
#include <csignal>

#include "harness/tree_resume.hpp"

namespace aes_cluster::test {
namespace {

class TreeResumeOnRanks : public TreeResume, public testing::WithParamInterface<Team> {
 protected:
  static std::string resume(const std::string& job) {
    return GetParam().command(job.substr(job.find(' ')) + " --resume --json --fragment-size 128K");
  }
};
INSTANTIATE_TEST_SUITE_P(, TreeResumeOnRanks, testing::ValuesIn(each_transport()),
                         testing::PrintToStringParamName());

TEST_P(TreeResumeOnRanks, ProvesTheStagedCiphertext) {
  stop(encrypt);
  const std::string staged = partial("data.enc");
  const std::string kept = read(staged + "/b.enc");
  const Names salts{salt_of(staged + "/a.enc"), salt_of(staged + "/large.enc"),
                    salt_of(staged + "/sub/c.enc"), salt_of(staged + "/zlast.enc")};
  change_quietly("data/a");
  change_quietly("data/large", large_bytes - 1);
  change_quietly(staged + "/sub/c.enc");
  change_quietly(staged + "/zlast.enc");
  EXPECT_EQ(ok(resume(encrypt)).number("resumed_bytes"), 200);
  check_encrypted();
  EXPECT_TRUE(read("data.enc/b.enc") == kept);
  for (const std::string name : {"a", "large", "sub/c", "zlast"})
    EXPECT_FALSE(salts.contains(salt_of("data.enc/" + name + ".enc"))) << name;
}

TEST_P(TreeResumeOnRanks, ProvesTheStagedPlaintext) {
  ok(encrypt);
  stop(decrypt);
  const std::string staged = partial("back");
  change_quietly(staged + "/a");
  change_quietly(staged + "/large", large_bytes - 1);
  change_quietly(staged + "/zlast");
  ok("echo more >>" + staged + "/sub/c");
  EXPECT_EQ(ok(resume(decrypt)).number("resumed_bytes"), 200);
  check_decrypted();
}

TEST_P(TreeResumeOnRanks, ProvesThePublishedCiphertext) {
  encrypt_all_but_one();
  const std::string small = read("data.enc/a.enc");
  const std::string large = read("data.enc/large.enc");
  change_quietly("data/a");
  change_quietly("data/large", large_bytes - 1);
  change_quietly("data.enc/zlast.enc", last_bytes);
  lists(4, resume(encrypt), {"data/a: has changed", "data/large: has changed", "data/zlast: has", "--force"});
  EXPECT_TRUE(read("data.enc/a.enc") == small && read("data.enc/large.enc") == large);
  lists(4, "aes_cluster verify --input data.enc");

  EXPECT_EQ(ok(resume(encrypt) + " --force").number("resumed_bytes"), 200 + 300 + 5);
  check_encrypted();
  EXPECT_NE(salt_of("data.enc/a.enc"), small.substr(0, 24));
  EXPECT_NE(salt_of("data.enc/large.enc"), large.substr(0, 24));
}

TEST_P(TreeResumeOnRanks, ProvesThePublishedPlaintext) {
  decrypt_all_but_one();
  change_quietly("back/a");
  change_quietly("back/large", large_bytes - 1);
  const std::string edited = read("back/large");
  lists(1, resume(decrypt) + " --force", {"back/a: already exists", "back/large: already exists", "move it"});
  EXPECT_TRUE(read("back/large") == edited);
  EXPECT_TRUE(exists("back.aes_cluster-incomplete"));
  ok("mv back/a back/large ..");
  EXPECT_EQ(ok(resume(decrypt)).number("resumed_bytes"), 200 + 300 + 5 + last_bytes);
  check_decrypted();
}

TEST_P(TreeResumeOnRanks, AuthenticatesAFileWhoseOriginalIsGone) {
  encrypt_all_but_one();
  ok("mv data/a data/b data/large data/zlast ..");
  const auto flip = [&] {
    change_quietly("data.enc/a.enc");
    change_quietly("data.enc/large.enc", large_bytes);
  };
  flip();
  lists(4, resume(encrypt) + " --force",
        {"a.enc: is missing or damaged, and its original is gone", "large.enc: is missing or", "2 failures"});
  flip();
  ok(resume(encrypt));
  ok("mv ../a ../b ../large ../zlast data");
  check_encrypted();
}

TEST_F(TreeResume, NeverWritesOtherCiphertextOverWhatLiesPastTheCheckpoint) {
  stop(encrypt);
  // This stands for a job that wrote on after its checkpoint, from an input that has since changed unseen.
  const std::string unfinished = partial("data.enc") + "/zlast.enc";
  write_at(unfinished, chunk_offset(120), "the ciphertext of something else");
  const std::string salt = salt_of(unfinished);
  ok(encrypt + " --resume");
  check_encrypted();
  EXPECT_NE(salt_of("data.enc/zlast.enc"), salt);
}

TEST_F(TreeResume, GivesAFinishedFileItsPresentPermissions) {
  ok("chmod 644 data/a data/large");
  stop(encrypt);
  ok("chmod 600 data/a data/large && " + encrypt + " --resume && " + decrypt);
  check_decrypted();
  EXPECT_EQ(ok("stat -c %a data.enc/a.enc data.enc/large.enc").out, "600\n600\n");
}

TEST_F(TreeResume, RefusesAListForAStoppedJobOnTheWholeTree) {
  write("list", "a\n");
  stop(encrypt);
  refused(2, encrypt + " --resume --files-from list", {"whole tree", "drop --files-from"});
  ok(encrypt + " --resume");
  stop(decrypt);
  refused(2, decrypt + " --resume --files-from list", {"whole tree", "drop --files-from"});
  ok(decrypt + " --resume");
  check_decrypted();
}

TEST_F(TreeResume, TakesOddNames) {
  ok(R"(cd data && mkdir aes_cluster.manifest $'new\nline' ' ' && echo 1 >$'new\nline/\xff "\\' &&
        echo 2 >-- && echo 3 >a.enc && echo 4 >' '/... && echo 5 >x.aes_cluster-journal &&
        echo 6 >aes_cluster.manifest_.aes_cluster-new && echo 7 >$(printf 'n%.0s' {1..251}) &&
        ln -s nowhere dangling)");
  check_resumes_every_way();
}

TEST_F(TreeResume, TakesTheLongestPaths) {
  // With ".enc" and its final zero, the file's path within the tree fills PATH_MAX.
  constexpr std::size_t folders = 20, folder_bytes = 200;
  const std::string folder(folder_bytes - 1, 'd');
  ok("cd data && for i in {1.." + to_string(folders) + "}; do mkdir " + folder + " && cd " + folder +
     "; done && ln -s x link && echo deep >" + std::string(PATH_MAX - folders * folder_bytes - 5, 'f'));
  check_resumes_every_way();
}

TEST_F(TreeResume, TakesReadOnlyFilesAndFolders) {
  ok("chmod 444 data/a data/large data/zlast && chmod 555 data/sub");
  check_resumes_every_way();
}

// Another user's files may be readable to all but their owner. Their copies are ours, with the same modes.
TEST_F(TreeResume, TakesModesThatShutTheOwnerOut) {
  SKIP_UNLESS(geteuid() == 0, "only root can give files away");
  make_file("data/sub/deep/d", 400);
  ok("cd data && chown -R 12345 a large zlast sub && chmod 044 a large zlast sub/c && chmod 055 sub "
     "sub/deep");
  check_resumes_every_way();
}

TEST_F(TreeResume, RefusesAFileThatIsLongerThanItsStatedSize) {
  const std::string job =
      "echo boot_id | aes_cluster --input /proc/sys/kernel/random --output out --files-from -";
  for (const std::string options : {"", " --resume"}) {
    lists(4, job + options, {"boot_id", "longer than its stated size"});
    EXPECT_FALSE(exists("out/boot_id.enc"));
    lists(4, "aes_cluster verify --input out", {"boot_id"});
  }
}

}  // namespace
}  // namespace aes_cluster::test
