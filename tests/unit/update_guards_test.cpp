// An update never loses the right copy, and never vouches for a wrong one.

#include "archive/manifest_file.hpp"
#include "core/names.hpp"
#include "typed_jobs.hpp"

namespace aes_cluster {
namespace {

class GuardedUpdates : public TypedJobs {
 protected:
  GuardedUpdates() {
    for (const char* name : {"a", "b", "sub/c", "sub/d"}) make_file(Path("tree") / name, 3 * chunk_bytes);
    ok(update_);
  }

  static Words changes_of(const Ending& ending) {
    Words words;
    for (const TreeChange& change : ending.result.changes)
      words.push_back(name_of(change.kind) + " " + change.path);
    return words;
  }

  // Writes the tree's manifest to `path`, as `change` leaves it.
  static void rewrite_manifest(const Path& path, const std::function<void(Manifest&)>& change) {
    const JobKey key{Key(Buffer(32, 0xaa)), "", nullptr};
    Manifest manifest = read_own_manifest(open_manifest("tree.enc"), key);
    change(manifest);
    write(path, seal_manifest(manifest, key, "manifest"));
  }
  static Entry& entry_of(Manifest& manifest, std::string_view path) {
    return manifest.entries[manifest.index_by_path().at(path)];
  }

  const std::string update_ = "--input tree --update";
  const Path manifest_ = "tree.enc/aes_cluster.manifest";
};

TEST_F(GuardedUpdates, NoticeAnotherFileWithTheSameSizeAndTimes) {
  make_file("other/c", 3 * chunk_bytes);
  make_file("other/d", 3 * chunk_bytes);
  // As if each had been written in the same tick of the clock as the file whose place it takes.
  rewrite_manifest(manifest_, [](Manifest& manifest) {
    for (const std::string name : {"c", "d"}) {
      const FileStatus status = status_of("other/" + name).value();
      entry_of(manifest, "sub/" + name).modified = status.st_mtim;
      entry_of(manifest, "sub/" + name).changed = status.st_ctim;
    }
  });
  fs::rename("tree/sub", "old");
  fs::rename("other", "tree/sub");
  EXPECT_EQ(changes_of(ok(update_)), (Words{"change sub/c", "change sub/d"}));
  ok("verify --input tree.enc --against tree");
}

TEST_F(GuardedUpdates, OnlyCompareWhereInodesHaveNewNumbers) {
  rewrite_manifest(manifest_, [](Manifest& manifest) { ++entry_of(manifest, "a").inode; });
  const std::string stamp = stamp_of("tree.enc/a.enc");
  EXPECT_EQ(changes_of(ok(update_ + " --dry-run")), Words{"compare a"});
  EXPECT_EQ(changes_of(ok(update_)), Words{});
  EXPECT_EQ(stamp_of("tree.enc/a.enc"), stamp);
  EXPECT_EQ(changes_of(ok(update_ + " --dry-run")), Words{});
}

TEST_F(GuardedUpdates, DeleteAtMostHalfOfTheFilesUnlessForced) {
  fs::remove_all("tree/sub");
  ok(update_ + " --delete --dry-run");
  fs::remove("tree/a");
  for (const std::string& options : {std::string(), std::string(" --dry-run"), only("a\nsub\n")})
    refused(4, update_ + " --delete" + options, {"3 of the 4 files", "--force"});
  ok(update_ + " --delete --force");
  EXPECT_EQ(files("tree.enc"), (Names{"aes_cluster.manifest", "b.enc"}));
}

TEST_F(GuardedUpdates, RememberALostMountThroughUpdatesThatKeepItsFiles) {
  rewrite_manifest(manifest_, [](Manifest& manifest) { entry_of(manifest, "sub").is_mount_point = true; });
  fs::remove("tree/sub/c");
  for (const char* options : {"", " --checksums sums"}) {
    refused(4, update_ + " --delete", {"tree/sub: the file system that was mounted here is gone"});
    append("tree/a", "more");
    ok(update_ + options);
  }
  refused(4, update_ + " --delete" + only("sub/c"), {"mounted"});
  write("tree/sub/c", "");  // as a program does that finds its file gone
  for (const char* options : {"", " --delete"}) refused(4, update_ + options, {"mounted"});
  fs::remove("tree/sub/c");
  ok(update_ + " --delete --force");
  fs::remove("tree/sub/d");
  ok(update_ + " --delete");
}

TEST_F(GuardedUpdates, KeepDataThatHasBecomeALinkToTheOutside) {
  fs::rename("tree/sub", "elsewhere");
  fs::create_symlink("../elsewhere", "tree/sub");
  refused(4, update_ + " --delete", {"tree/sub: is a symbolic link that leads out", "--follow-links"});
  EXPECT_EQ(changes_of(ok(update_ + " --delete --follow-links")), Words{});
  ok(update_ + " --delete --force");
  EXPECT_FALSE(fs::exists("tree.enc/sub"));
}

TEST_F(GuardedUpdates, MendADamagedCopyFromItsOriginal) {
  flip_bit("tree.enc/sub/c.enc", chunk_offset(1));
  EXPECT_EQ(changes_of(ok(update_ + " --checksums sums", {"sub/c.enc: is damaged"})), Words{"change sub/c"});
  ok("verify --input tree.enc --against tree");
}

TEST_F(GuardedUpdates, GoOnFailingForADamagedCopyThatHasNoOriginal) {
  const std::string sound = read("tree.enc/a.enc");
  fs::remove("tree/a");
  flip_bit("tree.enc/a.enc", chunk_offset(1));
  for (const char* options : {" --checksums sums", "", " --exclude a"})
    EXPECT_EQ(changes_of(ends(4, update_ + options, {"a.enc: is missing or damaged"})), Words{});
  write("tree.enc/a.enc", sound);
  EXPECT_EQ(changes_of(ok(update_)), Words{"keep a"});
  ok("verify --input tree.enc");
}

TEST_F(GuardedUpdates, NeverSayThatTheyKeptAMissingCopy) {
  fs::remove("tree/a");
  fs::remove("tree.enc/a.enc");
  for (const char* options : {" --dry-run", "", ""})
    EXPECT_EQ(changes_of(ends(4, update_ + options, {"a.enc: is missing", "--delete"})), Words{});
  ok(update_ + " --delete" + only("a"));
  ok(update_);
  ok("verify --input tree.enc --against tree");
}

TEST_F(GuardedUpdates, FailOnAListedNameThatMatchesNothing) {
  write("tree/new", "new");
  refused(1, update_ + " --delete" + only("new \n"), {"'tree/new '", "ends in a space"});
}

TEST_F(GuardedUpdates, RefuseToWithdrawWhatIsExcluded) {
  ok(update_ + " --delete --exclude a" + only("a\nb\n"));
  fs::remove("tree/a");
  refused(2, update_ + " --delete --exclude a" + only("a\nb\n"),
          {"tree/a: is listed for deletion, but is also excluded"});
}

TEST_F(GuardedUpdates, TellOfAWithdrawnFileThatTheListDoesNotName) {
  fs::remove_all("tree/sub");
  ok(update_ + " --delete" + only("a\nb\n"), {"tree/sub/c and 1 more: gone from the input, but kept"});
  EXPECT_EQ(files("tree.enc/sub"), (Names{"c.enc", "d.enc"}));
}

TEST_F(GuardedUpdates, TakeFromAKilledJobOnlyWhatItHadDoneToThisTree) {
  const auto leave_killed_deletion = [&](const std::string& previous) {
    rewrite_manifest("tree.enc.aes_cluster-manifest", [&](Manifest& manifest) {
      manifest.previous = previous;
      std::erase_if(manifest.entries,
                    [](const Entry& entry) { return entry.path == "a" || entry.path == "b"; });
    });
    write("tree.enc.aes_cluster-lock", "");
  };
  for (const char* name : {"tree/a", "tree/b", "tree.enc/a.enc"}) fs::remove(name);
  leave_killed_deletion(std::string(cobblestone_header_bytes, 'x'));
  ends(4, "verify --input tree.enc", {"a.enc: is missing"});

  leave_killed_deletion(read(manifest_).substr(0, cobblestone_header_bytes));
  ok("verify --input tree.enc", {"was cut off"});
  for (const char* options : {" --dry-run", ""})
    EXPECT_EQ(changes_of(ok(update_ + options)), Words{"keep b"});
  EXPECT_TRUE(ok("verify --input tree.enc").messages.empty());
  EXPECT_EQ(files(".", "tree.enc"), Names{"tree.enc"});
}

TEST_F(GuardedUpdates, ListTheChecksumsOfTheTreeAndOfNoStrayFile) {
  write("tree.enc/stray.enc", "stray");
  ok(update_ + " --checksums sums");
  const std::string sums = read("sums");
  EXPECT_EQ(std::ranges::count(sums, '\n'), 5);
  EXPECT_EQ(sums.find("stray"), std::string::npos);
}

}  // namespace
}  // namespace aes_cluster
