#include "harness/envelopes.hpp"

namespace aes_cluster::test {
namespace {

class Manual : public Envelopes {
 protected:
  void SetUp() override {
    Envelopes::SetUp();
    SKIP_WITHOUT_PYTHON_PEER();
    for (const std::string script : {"recover.py", "recover_tree.py"})
      ok(R"(sed -n '/^"""python3 )" + script + R"( /,/^```$/{/^```/!p}' "$SOURCE/docs/formats.md" >)" +
         script);
  }
};

TEST_F(Manual, ItsRecipeRecoversAFileWithPythonAlone) {
  for (const std::string bits : {"128", "256"}) {
    ok("rm -rf key data.enc* && aes_cluster keygen --output key --bits " + bits);
    ok("aes_cluster --input data --key-file key && aes_cluster --input data --key-file key --split 1M "
       "--context 'run 7'");
    ok(R"(set -o pipefail; "$PYTHON" recover.py key <data.enc | cmp - data)");
    ok(R"(set -o pipefail; cat data.enc.parts/[0-9]* | "$PYTHON" recover.py key 'run 7' | cmp - data)");
  }
  EXPECT_NE(run(R"(head -c 16456 data.enc | "$PYTHON" recover.py key >/dev/null)").status, 0);
}

TEST_F(Manual, ItsRecipesServeARecipientWithEachKindOfKey) {
  SKIP_UNLESS(run("command -v ssh-keygen").status == 0, "needs ssh-keygen, which scripts/test installs");
  ok("for type in ed25519 rsa; do ssh-keygen -q -N '' -C 'a comment' -t $type -f ../$type || exit; done");
  ok(R"(ln -s sub/large tree/link && echo odd >tree/$'\xff' && chmod 550 tree/sub && touch -d 1960-01-01 tree/small)");
  const std::string listing = " && find . ! -type l -printf '%p %m %T@\\n' | sort)";
  for (const std::string name : {"partner", "ed25519", "rsa"}) {
    SCOPED_TRACE(name);
    const std::string key = " <(age -d -i ../" + name;
    ok("aes_cluster --input data --force" + for_recipient(name));
    check_decrypts("data.enc", "data", as_recipient(name));
    ok(R"(set -o pipefail; "$PYTHON" recover.py)" + key + " data.enc.key.age) <data.enc | cmp - data");
    ok("aes_cluster --input tree --context run --output there/" + name + for_recipient(name));
    ok(R"("$PYTHON" recover_tree.py)" + key + " there/" + name + "/aes_cluster.key.age) there/" + name + " " +
       name + " run");
    ok("diff -r --no-dereference tree " + name + " && diff <(cd tree" + listing + " <(cd " + name + listing);
  }
}

// Its pages start with a file big.bin and a folder data.
class Guide : public Envelopes {
 protected:
  Guide() {
    environment.erase("AES_CLUSTER_KEY_FILE");
    ok("mv data big.bin && mkdir data && mv tree data/run-1 && cp big.bin data/run-1/sample-7.bin");
    make_file("data/run-2/sample-9.bin", 100);
  }

  // Runs a page's commands in order, after `sed` has made these edits.
  Outcome follow(const std::string& page, const std::string& edits = "") {
    return ok(R"(sed -n '/^```sh/,/^```$/{/^```/!p}' "$SOURCE/docs/)" + page + "\" | sed '" + edits +
              "' >../guide && test -s ../guide && bash -euxo pipefail ../guide");
  }
};

TEST_F(Guide, ToEncryptingWorks) {
  ok("touch data/run-1/a.tmp data/run-1/b.h5 && mkdir data/scratch && touch data/scratch/c");
  follow("usage.md");
  ok("cmp restored.bin big.bin && diff -r restored data && aes_cluster verify small.enc --against big.bin");
  EXPECT_EQ(ok("aes_cluster list chosen.enc | grep -c 'a.tmp\\|scratch' || true").out, "0\n");
  EXPECT_EQ(ok("find listed.enc -name '*.enc' -type f").out, "listed.enc/run-1/b.h5.enc\n");
}

TEST_F(Guide, ToSharingWorks) {
  follow("keys.md");
  ok("diff -r data received && diff -r data rescued");
  refused(3, "aes_cluster verify data.enc --identity colleague.txt");
  ok("aes_cluster verify new.enc --against data --identity steward.txt");
}

TEST_F(Guide, ToArchivesWorks) {
  SKIP_UNLESS(run("command -v par2").status == 0, "needs par2, which scripts/test installs");
  // The guide's parts are of the size that a tape likes, and par2 takes long over many blocks.
  follow("archives.md", "s/--split 100G/--split 1M/; s/-b2000/-b100/");
  ok("diff -r data/run-1 restored/run-1 && test ! -e restored/run-2");
  ok("diff -r tape/data.tar.enc.parts data.tar.enc.parts");
}

TEST_F(Guide, ToUpdatesWorks) {
  ok("touch data/run-1/a.tmp");
  EXPECT_TRUE(follow("updates.md").out.starts_with("delete: run-2/sample-9.bin\nwould "));
  EXPECT_TRUE(exists("data.enc/run-1/sample-7.bin.enc"));
  EXPECT_FALSE(exists("data.enc/run-1/a.tmp.enc"));
  EXPECT_FALSE(exists("data.enc/run-2/sample-9.bin.enc"));
}

TEST_F(Guide, ToRecoveryWorks) {
  std::string expected = read("big.bin");
  ok("aes_cluster encrypt big.bin");
  const Outcome outcome = follow("recovery.md");
  EXPECT_EQ(outcome.out, "exit 4\nexit 4\n");
  EXPECT_TRUE(outcome.says("damaged: 98304:16384"));
  EXPECT_TRUE(read("start.bin") == expected.substr(0, 64 * kib));
  EXPECT_TRUE(read("most.bin.salvaged") == expected.replace(98304, chunk_size, chunk_size, '\0'));
}

}  // namespace
}  // namespace aes_cluster::test
