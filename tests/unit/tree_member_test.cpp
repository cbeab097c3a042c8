// One file of a tree, named by itself, and outputs that would land in a tree.

#include "typed_jobs.hpp"

namespace aes_cluster {
namespace {

// The parameter is the tree's name. Under the usual one, a folder is sooner taken for a tree.
class TreeMembers : public TypedJobs, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    write("data/a", "first");
    write("data/sub/b", "second");
    write("other-key", std::string(64, 'b'));
    ok("--no-sync --input data --output " + tree);
  }

  // No command takes it, but its data can still be had in both of the ways that the hint names.
  static void check_is_refused(const std::string& member, const std::string& cause, const std::string& data) {
    for (const char* command : {"verify", "decrypt --output out", "decrypt --output out --range 0:1",
                                "rekey --output out --new-key-file other-key"})
      refused(4, command + (" --input " + member), {member, cause, "copy it out", "--salvage"});
    ok("decrypt --no-sync --salvage --output salvaged --input " + member, {cause});
    fs::copy_file(member, "copy.enc");
    EXPECT_EQ(read("salvaged"), data);
    EXPECT_EQ(decrypted("copy.enc"), data);
    for (const char* name : {"salvaged", "copy.enc"}) fs::remove(name);
  }

  const std::string tree = GetParam();
  const std::string a = tree + "/a.enc";
  const std::string b = tree + "/sub/b.enc";
  const std::string manifest = tree + "/aes_cluster.manifest";
};
INSTANTIATE_TEST_SUITE_P(Names, TreeMembers, testing::Values("data.enc", "backup"));

TEST_P(TreeMembers, AreHeldToTheManifest) {
  EXPECT_EQ(decrypted(b), "second");
  fs::rename(a, tree + "/renamed.enc");
  check_is_refused(tree + "/renamed.enc", "added or renamed", "first");
  fs::rename(b, a);
  check_is_refused(a, "swapped or replaced", "second");
  fs::create_symlink(a, "link");
  check_is_refused("link", "swapped or replaced", "second");
}

TEST_P(TreeMembers, FollowAnUpdate) {
  const std::string old = read(a);
  EXPECT_EQ(decrypted(a), "first");
  write("data/a", "changed");
  ok("--update --input data --output " + tree);
  EXPECT_EQ(decrypted(a), "changed");
  write(a, old);
  check_is_refused(a, "swapped or replaced", "first");
}

TEST_P(TreeMembers, OutliveTheirManifest) {
  flip_bit(manifest, chunk_offset(0) + 3);
  check_is_refused(b, "cannot be checked", "second");
  fs::remove(manifest);
  EXPECT_EQ(decrypted(b), "second");
}

TEST_P(TreeMembers, GetNoNeighboursAndAreNotReplaced) {
  const Words words{"inside the encrypted tree", "--update"};
  refused(2, "decrypt --input " + b, words);
  refused(2, "--input data/a --force --output " + b, words);
  refused(2, "--input data/a --force --key-file other-key --output " + b, words);
  refused(2, "--input data --output " + tree + "/sub/inner", words);
  refused(2, "--input data/a --output out --checksums " + tree + "/sums", words);
  fs::create_directory_symlink(tree + "/sub", "link");
  refused(2, "--input data/a --output link/new", words);
}

TEST_P(TreeMembers, AStrayManifestMakesNoTree) {
  for (const std::string& stray : {read(manifest), std::string("junk")}) {
    write("aes_cluster.manifest", stray);
    for (int times = 0; times < 2; ++times) ok("--no-sync --force --input data/a --output unrelated.enc");
    EXPECT_EQ(decrypted("unrelated.enc"), "first");
    EXPECT_EQ(decrypted(b), "second");
  }
}

}  // namespace
}  // namespace aes_cluster
