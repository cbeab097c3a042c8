// Data that the released commit b889ac5 stored. tests/golden/README.md says how it was made.

#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

class ReleasedData : public Transcript {
 protected:
  // Makes the file "plain" and the tree "data" as they were when they were encrypted.
  ReleasedData() {
    make_key();
    ok("umask 022 && seq 1 7000 >plain && mkdir -p data/sub && seq 1 100 >data/a && seq 1 4000 >data/sub/b "
       "&& "
       "ln -s sub/b data/link && chmod 640 data/a && chmod 750 data/sub");
    set_times();
  }

  void set_times() { ok("find data -exec touch -h -d @1000000000 {} +"); }
  void take(const std::string& folder) { ok(R"(cp -r "$SOURCE"/tests/golden/b889ac5/)" + folder + "/. ."); }

  // Throws unless the folder "back" has the contents, the links, the modes and the times of "data".
  void check_restored() {
    const auto listing = [](const std::string& tree) {
      return " <(cd " + tree + " && find . -mindepth 1 -printf '%P %y %m %Ts\\n' | sort)";
    };
    ok("diff -r --no-dereference data back && diff" + listing("data") + listing("back"));
  }

  // A tree takes new files only from the path that it was made from, which is /mnt/data.
  const std::string in_mnt = R"(unshare -rm bash -c 'mount --bind . /mnt && exec "$@"' - )";
  bool can_mount() { return run(in_mnt + "aes_cluster --version").status == 0; }
};

TEST_F(ReleasedData, AFileAndItsPartsOpen) {
  take("whole");
  check_decrypts("plain.enc", "plain");
  check_decrypts("plain.enc.parts", "plain");
}

TEST_F(ReleasedData, ATreeOpens) {
  take("whole");
  ok("aes_cluster decrypt --input data.enc --output back");
  check_restored();
}

TEST_F(ReleasedData, APackAndItsPartsOpen) {
  take("whole");
  ok("umask 022 && ln data/sub/b data/twin && mkdir data/empty && echo end | dd of=data/sparse bs=1M seek=1");
  set_times();
  // Not every file system has attributes.
  const bool has_attributes = run("setfattr -n user.origin -v lab data/a").status == 0;
  for (const std::string pack : {"data.tar.enc", "data.tar.enc.parts"}) {
    SCOPED_TRACE(pack);
    ok("rm -rf back && aes_cluster decrypt --unpack --output back --input " + pack);
    check_restored();
    ok("test back/twin -ef back/sub/b");
    ok("test $(stat -c %b back/sparse) -le $(stat -c %b data/sparse)");
    if (has_attributes) ok("test $(getfattr --only-values -n user.origin back/a) = lab");
  }
}

TEST_F(ReleasedData, AFileAndATreeOpenThroughTheirEnvelopes) {
  SKIP_UNLESS(run("command -v age").status == 0, "needs age, which scripts/test installs");
  take("envelopes");
  environment.erase("AES_CLUSTER_KEY_FILE");
  ok("chmod 600 identity");
  check_decrypts("plain.enc", "plain", "--identity identity");
  ok("aes_cluster decrypt --input data.enc --output back --identity identity");
  check_restored();
}

TEST_F(ReleasedData, AnIncompleteEncryptedTreeGivesWhatItHas) {
  take("incomplete-encryption");
  ok("mkdir data.enc/sub");  // git keeps no empty folders
  lists(4, "aes_cluster decrypt --input data.enc --output back", {"sub/b"});
  ok("cmp back/a data/a");
}

TEST_F(ReleasedData, AnIncompleteEncryptedTreeIsCompleted) {
  SKIP_UNLESS(can_mount(), "this needs a mount namespace");
  take("incomplete-encryption");
  ok("mkdir data.enc/sub");
  const std::string published = read("data.enc/a.enc");
  ok(in_mnt + "aes_cluster --input /mnt/data --output data.enc --resume");
  EXPECT_TRUE(read("data.enc/a.enc") == published);
  EXPECT_EQ(files_starting("data.enc"), Names{"data.enc"});
  ok("aes_cluster decrypt --input data.enc --output back");
  check_restored();
}

TEST_F(ReleasedData, AnIncompleteDecryptedTreeIsCompleted) {
  take("whole");
  take("incomplete-decryption");
  // Git keeps no modes, times or empty folders.
  ok("mkdir -m 750 back/sub && chmod 640 back/a && touch -h -r data/a back/*");
  const Outcome resumed = ok("aes_cluster decrypt --input data.enc --output back --resume --json");
  EXPECT_EQ(resumed.number("resumed_bytes"), read("data/a").size());
  EXPECT_EQ(files_starting("back"), Names{"back"});
  check_restored();
}

// The update had deleted what was gone, and had moved in "added" and "c", but not "d" or the files of "sub".
class ReleasedKilledUpdate : public ReleasedData {
 protected:
  ReleasedKilledUpdate() {
    take("killed-update");
    ok("umask 022 && for name in added c d sub/added sub/e; do echo newer $name >data/$name; done");
    set_times();
  }
};

TEST_F(ReleasedKilledUpdate, DecryptsWithEachFileOldOrNew) {
  ok("aes_cluster verify --input data.enc && aes_cluster decrypt --input data.enc --output back");
  ok("rm data/sub/added && for name in d sub/e; do echo old $name >data/$name; done");
  set_times();
  check_restored();
}

TEST_F(ReleasedKilledUpdate, IsFinishedByTheNextUpdate) {
  SKIP_UNLESS(can_mount(), "this needs a mount namespace");
  ok(in_mnt + "aes_cluster --input /mnt/data --output data.enc --update --delete");
  EXPECT_EQ(files_starting("data.enc"), Names{"data.enc"});
  ok("aes_cluster decrypt --input data.enc --output back");
  check_restored();
}

}  // namespace
}  // namespace aes_cluster::test
