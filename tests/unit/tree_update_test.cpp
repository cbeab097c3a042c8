// What --update does to the files of an encrypted tree.

#include "core/names.hpp"
#include "typed_jobs.hpp"

namespace aes_cluster {
namespace {

class TreeUpdates : public TypedJobs {
 protected:
  TreeUpdates() {
    make_file("tree/small", 100);
    make_file("tree/nothing", 0);
    make_file("tree/sub/chunk", chunk_bytes);
    make_file("tree/sub/large", 2 * mib + 5);
    fs::create_directory("tree/empty");
    fs::create_symlink("small", "tree/link");
    ok(update_);
  }

  static void check_current() {
    ok("verify --input tree.enc --against tree");
    EXPECT_EQ(files(".", "tree.enc"), Names{"tree.enc"});
  }

  static Words changes_of(const std::string& line) {
    Words words;
    for (const TreeChange& change : ok(line).result.changes)
      words.push_back(name_of(change.kind) + " " + change.path);
    return words;
  }

  const std::string update_ = "--input tree --update";
};

TEST_F(TreeUpdates, FindAChangeWhoseTimeWasSetBackAndLeaveAFileThatOnlyGainedAName) {
  const std::string copy = read("tree.enc/small.enc");
  const std::string stamp = stamp_of("tree.enc/small.enc");
  change_quietly("tree/sub/large");
  fs::create_hard_link("tree/small", "elsewhere");
  EXPECT_EQ(changes_of(update_ + " --dry-run"), (Words{"compare small", "compare sub/large"}));
  EXPECT_EQ(changes_of(update_), Words{"change sub/large"});
  check_current();
  EXPECT_EQ(read("tree.enc/small.enc"), copy);
  EXPECT_EQ(stamp_of("tree.enc/small.enc"), stamp);
  EXPECT_EQ(changes_of(update_ + " --dry-run"), Words{});
}

TEST_F(TreeUpdates, ReplaceAFileByAFolderOnlyWithDelete) {
  const Listing before = contents_of("tree");
  const auto check_nothing_is_lost = [&](const std::string& words) {
    remove_back();
    ends(4, "decrypt --input tree.enc --output back", {words, "1 failure"});
    EXPECT_EQ(contents_of("back"), before);
  };
  fs::remove("tree/small");
  write("tree/small/in", "in");
  fs::remove_all("tree/sub");
  write("tree/sub", "now");
  ends(4, update_, {"tree/small: has become another kind", "tree/sub: has become another kind", "--delete"});
  check_nothing_is_lost("incomplete");

  const std::string too_long(255, 'n');
  write("tree/" + too_long, "");
  ends(1, update_ + " --delete --force", {"nothing was deleted"});
  check_nothing_is_lost(too_long);

  fs::remove("tree/" + too_long);
  ok(update_ + " --delete --force");
  check_current();
}

TEST_F(TreeUpdates, WithdrawAFileOnlyWithDeleteAndOnlyOnce) {
  fs::remove("tree/small");
  refused(1, update_ + only("small"), {"tree/small", "--delete"});
  ok(update_ + " --delete" + only("small"));
  refused(1, update_ + " --delete" + only("small"), {"tree.enc does not have it either"});
  check_current();
}

TEST_F(TreeUpdates, RefuseAListThatIsUnclearEvenOnceItsFilesAreGone) {
  write("tree/x", "a");
  write("tree/tree/x", "a");
  ok(update_);
  for (const char* gone : {"tree/x", "tree/tree/x"}) {
    fs::remove(gone);
    refused(2, update_ + " --delete" + only("tree/x"), {"could be"});
  }
}

TEST_F(TreeUpdates, LeaveWhatTheyDidNotWrite) {
  write("tree.enc/sub/notes", "mine");
  write("tree.enc/new.enc", "mine");
  fs::remove_all("tree/sub");
  ok(update_ + " --delete", {"tree.enc/sub: was not deleted"});
  write("tree/new", "new");
  ends(1, update_, {"new.enc", "already exists"});
  EXPECT_EQ(read("tree.enc/sub/notes"), "mine");
  EXPECT_EQ(read("tree.enc/new.enc"), "mine");
}

TEST_F(TreeUpdates, AreRefusedForAnotherInputOutputOrContext) {
  copy_folder("tree", "other");
  const std::string from_other = "--input other --output tree.enc --update";
  refused(2, from_other + " --delete", {"made from", "--force"});
  refused(3, update_ + " --context other");
  write("plain/notes", "mine");
  refused(1, update_ + " --output plain", {"already exists", "only an encrypted tree"});
  refused(2, "--input tree/small --update", {"needs a directory"});
  ok(from_other + " --force");
  ok(from_other);
}

}  // namespace
}  // namespace aes_cluster
