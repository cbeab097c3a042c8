// What verify and decrypt make of an encrypted tree that is not as it was written.

#include <algorithm>

#include "typed_jobs.hpp"

namespace aes_cluster {
namespace {

class TreeDamage : public TypedJobs {
 protected:
  TreeDamage() {
    make_file("data/a", 100);
    make_file("data/b", 100);
    make_file("data/nothing", 0);
    make_file("data/middling", mib + 1);
    make_file("data/sub/chunk", chunk_bytes);
    make_file("data/sub/deep/large", 3 * mib + 5);
    fs::create_directory("data/empty");
    fs::create_symlink("a", "data/link");
    ok("--input data");
  }

  static void check_restored() {
    EXPECT_EQ(all_of_tree("back"), all_of_tree("data"));
    EXPECT_EQ(files(".", "back"), Names{"back"});
  }

  const std::string verify_ = "verify --input data.enc";
  const std::string decrypt_ = "decrypt --input data.enc --output back";
};

TEST_F(TreeDamage, ASalvageClaimsNoFileThatItCouldNotName) {
  const std::string longest(251, 'n');
  for (const std::string& name : Words{longest, "taken", "taken.salvaged"}) make_file("other/" + name, 20000);
  ok("--input other");
  for (const std::string& name : Words{longest, "taken"}) flip_bit("other.enc/" + name + ".enc", 100);
  const Ending ending = ends(4, "decrypt --input other.enc --output back --salvage", {"saved none of it"});
  EXPECT_FALSE(ending.says("it is saved")) << ending.text();
  EXPECT_EQ(files("back"), Names{"taken.salvaged"});
  EXPECT_TRUE(read("back/taken.salvaged") == read("other/taken.salvaged"));
}

TEST_F(TreeDamage, ASecondSalvageDoesNotClaimTheFileOfTheFirst) {
  flip_bit("data.enc/middling.enc", 100);
  const Ending first = ends(4, decrypt_ + " --salvage", {"it is saved"});
  EXPECT_FALSE(first.says("decrypt --salvage")) << first.text();
  const Ending second = ends(4, decrypt_ + " --salvage --resume", {"saved none of it", "middling.salvaged"});
  EXPECT_FALSE(second.says("it is saved")) << second.text();
}

TEST_F(TreeDamage, ASalvageKeepsTheStartOfAFileHoweverMuchIsCutOff) {
  write("other/big", "start");
  fs::resize_file("other/big", 17 * mib);
  ok("--input other --no-sync");
  fs::resize_file("other.enc/big.enc", chunk_offset(1));
  ends(4, "decrypt --input other.enc --output back --salvage --no-sync", {"it is saved"});
  EXPECT_TRUE(read("back/big.salvaged").starts_with("start"));
}

TEST_F(TreeDamage, IsNamedAndTheRestIsRecovered) {
  const std::map<std::string, void (*)()> changes{
      {"a.enc: is missing", [] { fs::remove("bad/a.enc"); }},
      {"c.enc: is not in the manifest", [] { fs::rename("bad/a.enc", "bad/c.enc"); }},
      {"b.enc: is not the file",
       [] {
         write("bad/a.enc", read("data.enc/b.enc"));
         write("bad/b.enc", read("data.enc/a.enc"));
       }},
      {"a.enc: is another kind",
       [] {
         fs::remove("bad/a.enc");
         fs::create_symlink("../data.enc/a.enc", "bad/a.enc");
       }},
      {"middling.enc: has",
       [] { fs::resize_file("bad/middling.enc", fs::file_size("bad/middling.enc") - 1); }},
      {"middling.enc: damaged", [] { flip_bit("bad/middling.enc", chunk_offset(3)); }},
      {"a.enc: damaged", [] { flip_bit("bad/a.enc", 64); }},
  };
  const Listing original = contents_of("data");
  for (const auto& [words, change] : changes) {
    SCOPED_TRACE(words);
    remove_back();
    copy_folder("data.enc", "bad");
    change();
    ends(4, "verify --input bad", {words});
    ends(4, "decrypt --input bad --output back", {words, "incomplete"});
    const Listing recovered = contents_of("back");
    EXPECT_TRUE(recovered.contains("sub/deep/large"));
    EXPECT_TRUE(std::ranges::includes(original, recovered));
    ok(decrypt_ + " --resume");
    check_restored();
  }
}

TEST_F(TreeDamage, ADroppedEmptyFolderIsNamedAndLosesNothing) {
  fs::remove("data.enc/empty");
  ok(verify_, {"empty: is missing"});
  ok(decrypt_, {"empty: is missing"});
  check_restored();
}

TEST_F(TreeDamage, AStrayFileIsNamedAndSpoilsNoRestore) {
  fs::copy("data.enc/a.enc", "data.enc/sub/extra.enc");
  ends(4, verify_, {"extra.enc: is not in the manifest"});
  EXPECT_FALSE(ok(decrypt_, {"extra.enc: is not in the manifest"}).says("incomplete"));
  check_restored();
}

TEST_F(TreeDamage, GivesTheHintAndAStrayFileDoesNot) {
  write("data.enc/stray", "");
  EXPECT_TRUE(ends(4, verify_, {"stray"}).says("move it out"));
  flip_bit("data.enc/middling.enc", chunk_offset(1));
  EXPECT_FALSE(ends(4, verify_, {"stray"}).says("move it out"));
}

TEST_F(TreeDamage, NothingOpensWithoutTheTreesOwnManifest) {
  ok("--input data --output one.enc --context one");
  const std::string decrypt = "decrypt --input one.enc --output back --context ";
  refused(3, decrypt + "two", {"manifest", "context"});
  refused(3, "verify --input one.enc/aes_cluster.manifest --context one");
  flip_bit("one.enc/aes_cluster.manifest", 100);
  refused(4, decrypt + "one", {"manifest is damaged"});
  fs::remove("one.enc/aes_cluster.manifest");
  refused(4, decrypt + "one", {"manifest is missing"});
}

TEST_F(TreeDamage, EveryDifferenceFromTheOriginalIsNamed) {
  fs::remove("data/b");
  fs::remove("data/link");
  fs::create_symlink("b", "data/link");
  write("data/new", "\n");
  flip_bit("data/a", 7);
  flip_bit("data/middling", 70000);
  ends(4, verify_ + " --against data",
       {"data/link: is a symbolic link with another target", "data/new: is not in", "data/b: is missing",
        "data/a at byte 7", "data/middling at byte 70000"});
}

}  // namespace
}  // namespace aes_cluster
