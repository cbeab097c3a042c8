// What --resume guarantees for a tree: it proves earlier work, uses no keystream twice, calls no tree whole
// that is not, and can finish whatever a job could begin.

#include <unistd.h>

#include <climits>
#include <csignal>

#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

class TreeResume : public Transcript {
 protected:
  static constexpr std::uint64_t large_bytes = mib + 100, last_bytes = 2 * mib;
  const std::string encrypt = "aes_cluster --input data";
  const std::string decrypt = "aes_cluster decrypt --input data.enc --output back";

  TreeResume() {
    make_key();
    make_file("data/a", 100);
    make_file("data/b", 200);
    make_file("data/large", large_bytes);
    make_file("data/sub/c", 300);
    make_file("data/zlast", last_bytes);
  }
  ~TreeResume() override { run("chmod -R u+rwX . && rm -rf ./*"); }

  // Stops the job within the last file, when all the others are finished.
  void stop(const std::string& job) {
    fails(75,
          with_fault("call=write file=zlast delay=20 after=100000 signal=" + to_string(SIGUSR1)) + job +
              " --fragment-size 32K --threads 1",
          {"--resume"});
  }

  Outcome lists(int code, const std::string& command, const Words& words = {}) {
    Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, code) << outcome.transcript();
    for (const std::string& word : words) EXPECT_TRUE(outcome.says(word)) << word << outcome.transcript();
    return outcome;
  }

  // These publish a tree that lacks only the file "late".
  void encrypt_all_but_one() {
    ok("mkfifo data/late");
    lists(1, unprivileged() + encrypt, {"data/late", "1 failure"});
    ok("rm data/late && echo late >data/late");
  }
  void decrypt_all_but_one() {
    ok("echo late >data/late && " + encrypt + " && chmod -R u+rwX data.enc && mv data.enc/late.enc ..");
    lists(4, unprivileged() + decrypt, {"late.enc", "1 failure"});
    ok("mv ../late.enc data.enc");
  }

  // Neither the size nor the modification time shows it.
  void change_quietly(const std::string& name, std::uint64_t offset = 70) {
    const auto time = std::filesystem::last_write_time(path(name));
    flip_bit(name, offset);
    std::filesystem::last_write_time(path(name), time);
  }

  [[nodiscard]] std::string partial(const std::string& output) const {
    return *files_starting(output + ".aes_cluster-partial").begin();
  }
  [[nodiscard]] std::string salt_of(const std::string& name) const { return read(name).substr(0, 24); }

  void check_encrypted() {
    ok("aes_cluster verify --input data.enc --against data");
    EXPECT_EQ(files_starting("data.enc"), Names{"data.enc"});
  }
  // By tar, which has no limit on the length of a path.
  void check_decrypted() {
    const auto archive = [](const std::string& tree) {
      return " <(tar c --sort=name --owner=0 --group=0 -C " + tree + " .)";
    };
    ok("cmp" + archive("data") + archive("back"));
    EXPECT_EQ(files_starting("back"), Names{"back"});
  }

  // Each of the four ways to resume must get through the tree as it is now.
  void check_resumes_every_way(std::uint64_t least_resumed = large_bytes) {
    const auto resume = [&](const std::string& job) {
      EXPECT_GE(ok(unprivileged() + job + " --resume --json").number("resumed_bytes"), least_resumed) << job;
    };
    stop(unprivileged() + encrypt);
    resume(encrypt);
    check_encrypted();
    ok("chmod -R u+rwX data.enc");
    stop(unprivileged() + decrypt);
    resume(decrypt);
    check_decrypted();

    ok("chmod -R u+rwX back && rm -r data.enc back");
    encrypt_all_but_one();
    resume(encrypt);
    check_encrypted();
    ok("chmod -R u+rwX data.enc && rm -r data.enc");
    decrypt_all_but_one();
    resume(decrypt);
    check_decrypted();
  }
};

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
        {"a.enc: is missing or changed, and its original is gone", "large.enc: is missing or", "2 failures"});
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

class TreeResumeOnAList : public TreeResume {
 protected:
  // After a job on the file b alone, a job on the whole tree must still be let in.
  void check_stays_incomplete() {
    lists(0, "echo b | " + encrypt + " --resume --files-from -", {"still incomplete"});
    lists(4, "aes_cluster verify --input data.enc");
    ok(encrypt + " --resume --force");
  }
};

TEST_F(TreeResumeOnAList, CompletesATreeThatWasMadeFromThatList) {
  write("list", "a\nlate\n");
  ok("mkfifo data/late");
  lists(1, encrypt + " --files-from list", {"data/late"});
  ok("rm data/late && echo late >data/late");
  lists(0, "echo late | " + encrypt + " --resume --files-from -", {"the list that it was made from"});
  ok(encrypt + " --resume --files-from list");
  ok("aes_cluster verify --input data.enc --against data --files-from list && aes_cluster verify --input "
     "data.enc");
  EXPECT_EQ(files("data.enc"), (Names{"a.enc", "aes_cluster.manifest", "late.enc"}));
}

TEST_F(TreeResumeOnAList, DoesNotHideTheRestOfAFolderThatWasNeverListed) {
  ok("echo d >data/sub/d && chmod 0 data/sub");
  lists(1, unprivileged() + encrypt, {"data/sub"});
  ok("chmod 755 data/sub");
  lists(0, "echo sub/c | " + encrypt + " --resume --files-from -", {"still incomplete"});
  check_stays_incomplete();
  check_encrypted();
}

TEST_F(TreeResumeOnAList, DoesNotHideAFileThatWasNeverEncrypted) {
  encrypt_all_but_one();
  check_stays_incomplete();
  check_encrypted();
}

TEST_F(TreeResumeOnAList, DoesNotHideAChangedFile) {
  encrypt_all_but_one();
  change_quietly("data/a");
  lists(4, encrypt + " --resume", {"data/a"});
  check_stays_incomplete();
  check_encrypted();
}

TEST_F(TreeResumeOnAList, DoesNotHideADamagedCopy) {
  encrypt_all_but_one();
  change_quietly("data.enc/a.enc");
  lists(4, encrypt + " --resume", {"data/a"});
  check_stays_incomplete();
  check_encrypted();
}

TEST_F(TreeResumeOnAList, DoesNotHideADamagedCopyWhoseOriginalIsGone) {
  encrypt_all_but_one();
  ok("mv data/a ..");
  change_quietly("data.enc/a.enc");
  lists(4, encrypt + " --resume", {"original is gone"});
  lists(0, "echo b | " + encrypt + " --resume --files-from -", {"still incomplete"});
  ok("mv ../a data && " + encrypt + " --resume --force");
  check_encrypted();
}

TEST_F(TreeResumeOnAList, DoesNotHideAFolderThatCouldNotBeListed) {
  ok("mkfifo data/sub/late");
  lists(1, encrypt, {"sub/late"});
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

TEST_F(TreeResumeOnAList, KeepsTheMarkUntilEveryFileIsDecrypted) {
  ok(encrypt + " && mv data.enc/a.enc data.enc/sub/c.enc ..");
  lists(4, decrypt, {"2 failures"});
  ok("mv ../a.enc data.enc && mv ../c.enc data.enc/sub");
  for (const std::string name : {"b", "a"}) {
    lists(0, "echo " + name + " | " + decrypt + " --resume --files-from -", {"still incomplete"});
    EXPECT_TRUE(exists("back.aes_cluster-incomplete")) << name;
  }
  ok("echo sub | " + decrypt + " --resume --files-from -");
  check_decrypted();
}

TEST_F(TreeResumeOnAList, KeepsTheMarkOfATreeThatCameFromAnIncompleteOne) {
  encrypt_all_but_one();
  lists(4, decrypt, {"late"});
  lists(0, "echo a | " + decrypt + " --resume --files-from -", {"still incomplete"});
  ok(encrypt + " --resume");
  lists(0, "echo a | " + decrypt + " --resume --files-from -", {"still incomplete"});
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
