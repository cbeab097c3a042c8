// Anyone can encrypt to a public key, so these trees authenticate, and yet no aes_cluster wrote their
// manifests.

#include "../manifest_bytes.hpp"
#include "harness/envelopes.hpp"
#include "harness/oracles.hpp"

namespace aes_cluster::test {
namespace {

class StrangersTree : public Envelopes {
 protected:
  void SetUp() override {
    Envelopes::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    SKIP_WITHOUT_PYTHON_PEER();
    write("gift/x.enc", reference_header() + reference_chunk(0, "words"));
    ok("age -R ../partner.pub -o gift/aes_cluster.key.age key && mkdir outside");
    environment.erase("AES_CLUSTER_KEY_FILE");
  }

  // `count` includes the root, which comes before `entries`.
  void write_manifest(std::uint64_t count, const std::string& entries) {
    write("../manifest",
          "aes_cluster manifest 1\n" + number(1) + number(count) + entry("", folder) + entries);
    ok(R"("$PYTHON" "$SOURCE/tests/cli/harness/cobblestone_peer.py" encrypt key '\0aes_cluster manifest\0' )"
       "<../manifest >gift/aes_cluster.manifest");
  }

  static std::string words_at(const std::string& name, std::uint64_t size = 5, unsigned mode = 0644) {
    return entry(name, file, reference_header(), size, mode);
  }

  void check_refused(const std::string& words) {
    for (const std::string& command : each_reader) refused(4, command, {"aes_cluster.manifest", words});
  }

  const std::string gift = " --input gift" + as_recipient("partner");
  const std::string decrypt = "aes_cluster decrypt --output there/out" + gift;
  const Words each_reader{decrypt, "aes_cluster verify" + gift, "aes_cluster inspect" + gift,
                          "aes_cluster rekey --output there/out --new-context c --new-key-file key" + gift};
};

// tests/unit/strangers_test.cpp has the other ways to try.
TEST_F(StrangersTree, CannotWriteOutside) {
  write_manifest(2, words_at("x"));
  ok(decrypt + " && test $(cat there/out/x) = words && rm -r there/out");
  write_manifest(3, entry("a", symbolic_link, path("outside")) + words_at("a/x"));
  check_refused("damaged");
}

TEST_F(StrangersTree, LosesItsSetIdBitsAndIsToldOnForItsLinks) {
  write_manifest(4, words_at("x", 5, 06755) + entry("d", folder, "", 0, 02755) +
                        entry("l", symbolic_link, "../../outside"));
  const Outcome outcome = ok(decrypt);
  EXPECT_TRUE(outcome.says("set-ID") && outcome.says("leads out of the tree")) << outcome.transcript();
  EXPECT_EQ(ok("stat -c %a there/out/x there/out/d").out, "755\n755\n");
  ok("rm -r there/out && " + each_reader.back());
  ok("aes_cluster decrypt --input there/out --output back --key-file key --context c");
  EXPECT_EQ(ok("stat -c %a back/x").out, "755\n");
}

TEST_F(StrangersTree, CannotMakeUsReadALinkOrWaitOnAPipe) {
  write_manifest(3, words_at("linked") + words_at("piped"));
  ok("mv gift/x.enc outside && ln -s ../outside/x.enc gift/linked.enc && mkfifo gift/piped.enc");
  lists(4, decrypt, {"linked.enc", "piped.enc"});
  EXPECT_EQ(files("there/out"), Names{});
  for (const std::string name : {"aes_cluster.manifest", "aes_cluster.key.age"}) {
    ok("mv gift/" + name + " kept && mkfifo gift/" + name);
    fails(name.ends_with("age") ? 3 : 4, "aes_cluster verify" + gift, {name});
    ok("mv kept gift/" + name);
  }
}

TEST_F(StrangersTree, WithAbsurdCountsOrSizesFailsQuicklyInLittleMemory) {
  // Each command must end within the 10 s that `fails` allows.
  const std::string capped = "ulimit -d " + to_string(gib / kib) + "; ";
  write_manifest(std::uint64_t{1} << 60, words_at("x"));
  check_refused("damaged");

  std::string links;
  for (int i = 0; i < 300000; ++i) links += entry(to_string(i), symbolic_link, "x");
  write_manifest(300001, links);
  check_refused("far more than the tree holds");

  ok("truncate -s 1T gift/aes_cluster.manifest");
  for (const std::string& command : each_reader) fails(4, capped + command, {"far more"});

  write_manifest(2, words_at("x", std::uint64_t{1} << 51));
  for (const std::string& command : {decrypt, "aes_cluster verify" + gift})
    lists(4, capped + "timeout 10 " + command, {"x.enc"});
  ok("truncate -s 1T gift/aes_cluster.key.age");
  fails(3, capped + "aes_cluster verify" + gift, {"not an envelope"});
}

}  // namespace
}  // namespace aes_cluster::test
