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

TEST_F(Manual, ItsGuideToKeysWorks) {
  environment.erase("AES_CLUSTER_KEY_FILE");
  ok("mv data big.bin && mv tree data && cp big.bin ../original");
  ok(R"(sed -n '/^```sh/,/^```$/{/^```/!p}' "$SOURCE/docs/keys.md" >../guide && bash -euxo pipefail ../guide)");
  ok("cmp received.bin ../original && diff -r data rescued");
  refused(3, "aes_cluster verify --input data.enc --identity colleague.txt");
  ok("aes_cluster verify --input new.enc --against data --identity steward.txt");
}

TEST_F(Manual, ItsGuideToArchivesWorks) {
  ok("mv data big.bin && mkdir data && mv tree data/run-1 && mv big.bin data/run-1/sample-7.bin && cp -a "
     "data ../original");
  make_file("data/run-2/sample-9.bin", 100);
  SKIP_UNLESS(run("command -v par2").status == 0, "needs par2, which scripts/test installs");
  // The guide's parts are of the size that a tape likes, and par2 takes long over many blocks.
  ok(R"(sed -n '/^```sh/,/^```$/{/^```/!p}' "$SOURCE/docs/archives.md" | sed 's/--split 100G/--split 1M/; s/-b2000/-b100/' >../guide && )"
     "bash -euxo pipefail ../guide");
  ok("cmp restored/run-1/sample-7.bin ../original/run-1/sample-7.bin && diff -r ../original/run-1 "
     "restored/run-1");
  ok("diff -r tape/data.tar.enc.parts data.tar.enc.parts");
  EXPECT_FALSE(exists("data.enc/run-2/sample-9.bin.enc"));
  ok("aes_cluster verify --input data.enc --against data");
}

}  // namespace
}  // namespace aes_cluster::test
