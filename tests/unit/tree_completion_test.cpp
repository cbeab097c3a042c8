// Completing a published tree with --resume replaces nothing unasked, and calls no tree whole that is not.

#include "typed_jobs.hpp"

namespace aes_cluster {
namespace {

class IncompleteTrees : public TypedJobs {
 protected:
  IncompleteTrees() {
    make_file("data/a", 100);
    make_file("data/b", 200);
    make_file("data/large", mib + 100);
    make_file("data/sub/c", 300);
  }

  // These publish a tree that lacks only the file "late".
  static void encrypt_all_but_one(const std::string& options = "") {
    fs::create_symlink("absent", "data/late");
    ends(1, "--input data --follow-links" + options, {"data/late", "1 failure"});
    fs::remove("data/late");
    write("data/late", "late");
  }
  void decrypt_all_but_one() const {
    write("data/late", "late");
    ok("--input data");
    fs::rename("data.enc/late.enc", "late.enc");
    ends(4, decrypt_, {"late.enc", "1 failure"});
    fs::rename("late.enc", "data.enc/late.enc");
  }

  static void check_encrypted() {
    ok("verify --input data.enc --against data");
    EXPECT_EQ(files(".", "data.enc"), Names{"data.enc"});
  }
  static void check_decrypted() {
    EXPECT_EQ(all_of_tree("back"), all_of_tree("data"));
    EXPECT_EQ(files(".", "back"), Names{"back"});
  }

  // After a job on the file b alone, a job on the whole tree must still be let in.
  void check_only_a_whole_job_completes() const {
    ok(resume_ + only("b"), {"still incomplete"});
    ends(4, "verify --input data.enc");
    ok(resume_ + " --force");
    check_encrypted();
  }

  const std::string resume_ = "--input data --resume";
  const std::string decrypt_ = "decrypt --input data.enc --output back";
  const std::string resume_decryption_ = decrypt_ + " --resume";
};

// Encryption.

TEST_F(IncompleteTrees, AreCompletedByTheListThatTheyWereMadeFrom) {
  encrypt_all_but_one(only("a\nlate"));
  ok(resume_ + only("late"), {"the list that it was made from"});
  ok(resume_ + only("a\nlate"));
  ok("verify --input data.enc --against data" + only("a\nlate"));
  ok("verify --input data.enc");
  EXPECT_EQ(files("data.enc"), (Names{"a.enc", "aes_cluster.manifest", "late.enc"}));
}

TEST_F(IncompleteTrees, AListHidesNoFileThatWasNeverEncrypted) {
  encrypt_all_but_one();
  check_only_a_whole_job_completes();
}

TEST_F(IncompleteTrees, AListHidesNoChangedFileOrDamagedCopy) {
  for (const char* changed : {"data/a", "data.enc/a.enc"}) {
    SCOPED_TRACE(changed);
    for (const char* name : {"data.enc", "data/late"}) fs::remove_all(name);
    encrypt_all_but_one();
    change_quietly(changed);
    ends(4, resume_, {"data/a"});
    check_only_a_whole_job_completes();
  }
}

TEST_F(IncompleteTrees, AListHidesNoDamagedCopyWhoseOriginalIsGone) {
  encrypt_all_but_one();
  fs::rename("data/a", "a");
  change_quietly("data.enc/a.enc");
  ends(4, resume_, {"original is gone"});
  ok(resume_ + only("b"), {"still incomplete"});
  fs::rename("a", "data/a");
  ok(resume_ + " --force");
  check_encrypted();
}

TEST_F(IncompleteTrees, LoseADamagedOrUnlistedFileOnlyByForce) {
  encrypt_all_but_one();
  append("data.enc/a.enc", "more");
  write("data/a", "");
  write("data.enc/late.enc", "other");
  const std::string damaged = read("data.enc/a.enc");
  for (int round = 0; round < 2; ++round)
    ends(1, resume_, {"a.enc: already", "late.enc: already", "--force"});
  EXPECT_EQ(read("data.enc/a.enc"), damaged);
  EXPECT_EQ(read("data.enc/late.enc"), "other");
  ok(resume_ + " --force");
  check_encrypted();
}

TEST_F(IncompleteTrees, NeverLoseWhatWasPublished) {
  encrypt_all_but_one();
  copy_folder("data", "other");
  refused(2, "--input other --output data.enc --resume", {"made from", "/data"});
  fs::remove("data/late");
  write("data/a", "");
  ends(4, resume_, {"data/a: has changed", "--force"});
  EXPECT_EQ(decrypted("data.enc/a.enc"), read("other/a"));

  fs::rename("data/b", "b");
  fs::remove("data.enc/b.enc");
  for (int round = 0; round < 2; ++round) ends(4, resume_ + " --force", {"original is gone"});
  fs::rename("b", "data/b");
  ok(resume_);
  check_encrypted();
}

TEST_F(IncompleteTrees, NameWhatWasNeverEncryptedAndIsGone) {
  encrypt_all_but_one();
  fs::remove("data/late");
  ok(resume_, {"data/late: was never encrypted"});
  check_encrypted();
}

// Decryption.

TEST_F(IncompleteTrees, KeepTheirMarkUntilEveryFileIsDecrypted) {
  ok("--input data");
  fs::rename("data.enc/a.enc", "a.enc");
  fs::rename("data.enc/sub/c.enc", "c.enc");
  ends(4, decrypt_, {"2 failures"});
  fs::rename("a.enc", "data.enc/a.enc");
  fs::rename("c.enc", "data.enc/sub/c.enc");
  for (const char* name : {"b", "a"}) {
    ok(resume_decryption_ + only(name), {"still incomplete"});
    EXPECT_TRUE(fs::exists("back.aes_cluster-incomplete")) << name;
  }
  ok(resume_decryption_ + only("sub"));
  check_decrypted();
}

TEST_F(IncompleteTrees, KeepTheirMarkIfTheyCameFromAnIncompleteOne) {
  encrypt_all_but_one();
  ends(4, decrypt_, {"late"});
  ok(resume_decryption_ + only("a"), {"still incomplete"});
  ok(resume_);
  ok(resume_decryption_ + only("a"), {"still incomplete"});
  ok(resume_decryption_);
  check_decrypted();
}

TEST_F(IncompleteTrees, TakeNoOtherEncryptedTreeOfTheSameFolder) {
  decrypt_all_but_one();
  ok("--input data --output some.enc" + only("a"));
  refused(1, "decrypt --input some.enc --output back --resume", {"already exists"});
  ok(resume_decryption_);
  check_decrypted();
}

TEST_F(IncompleteTrees, StayClosedIfTheUserHasClosedThem) {
  fs::permissions("data", fs::perms{0755});
  decrypt_all_but_one();
  fs::permissions("back", fs::perms{0700});
  ok(resume_decryption_);
  EXPECT_EQ(fs::status("back").permissions(), fs::perms{0700});
}

TEST_F(IncompleteTrees, AreDecryptedOverNothingAndThroughNoLink) {
  decrypt_all_but_one();
  write("other/notes", "mine");
  refused(1, "decrypt --input data.enc --output other --resume", {"already exists"});

  write("back/a", "mine");
  fs::remove("back/sub/c");
  fs::rename("back/sub", "sub");
  fs::create_symlink("../other", "back/sub");
  refused(1, resume_decryption_, {"back/sub"});

  fs::remove("back/sub");
  fs::rename("sub", "back/sub");
  ends(1, resume_decryption_, {"back/a: already exists"});
  EXPECT_EQ(read("back/a"), "mine");
  EXPECT_EQ(read("back/sub/c"), read("data/sub/c"));
}

}  // namespace
}  // namespace aes_cluster
