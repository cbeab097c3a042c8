// What a listener on the network sees. Every link of these clusters ends at node0, where it is captured.

#include "cluster.hpp"
#include "harness/oracles.hpp"

namespace aes_cluster::test {
namespace {

class Links : public ClusterTranscript {
 protected:
  void SetUp() override {
    require_cluster("");
    SKIP_UNLESS(run("command -v tcpdump && command -v age").status == 0, "this needs tcpdump and age");
    ok(R"sh(aes_cluster keygen --output key && aes_cluster keygen --output new.key
      age-keygen -o me.txt && age-keygen -y me.txt >team.txt
      echo 'context: SECRET-CONTEXT' >config.yaml
      seq -f 'PLAINTEXT-%016.0f' 100000 >data
      mkdir -p tree/SECRET-NAME-folder && cp data tree/SECRET-NAME-large
      for i in 1 2 3 4 5 6; do head -n 500 data >tree/SECRET-NAME-folder/SECRET-NAME-$i; done)sh");
    environment["AES_CLUSTER_KEY_FILE"] = path("key");
  }

  // In the script, `job ARGUMENTS` runs on two hosts.
  void capture(const std::string& script) {
    ok(on_cluster(R"sh(
      set -x
      job() { srun --nodes=2 aes_cluster "$@" --config config.yaml --no-timings; }
      tcpdump -Z root -i eth0 -B 131072 -U --immediate-mode -w ../wire 2>../tcpdump.log &
      until grep -qs listening ../tcpdump.log; do sleep 0.05; done
      )sh" + script + R"sh(
      test-cluster on node1 bash -c 'echo END-OF-CAPTURE >/dev/udp/node0/9'
      until grep -q END-OF-CAPTURE ../wire; do sleep 0.05; done
      kill -INT $! && wait $!
      grep '^0 packets dropped by kernel' ../tcpdump.log)sh",
                  "--nodes 2"),
       240);
    wire_ = read("../wire");
  }

  [[nodiscard]] bool shows(const std::string& bytes) const { return wire_.find(bytes) != std::string::npos; }

  static std::string bytes_in(const std::string& hex) {
    std::string bytes;
    for (std::size_t i = 0; i < 64; i += 2)
      bytes += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
    return bytes;
  }

  // The command prints a key in hex.
  void check_hidden(const std::string& command) {
    const std::string hex = ok(command).out.substr(0, 64);
    EXPECT_FALSE(shows(bytes_in(hex)) || shows(hex)) << command;
  }

  // The key that `key_file` gives the message in `sealed`, derived by OpenSSL as docs/formats.md says.
  void check_message_key_hidden(const std::string& key_file, const std::string& sealed) {
    const std::string info = std::string("c2sp.org/chunked-encryption@v1+AEAD_AES_256_GCM") + '\0' +
                             read(sealed).substr(0, 24) + "SECRET-CONTEXT";
    const std::string derive =
        "openssl kdf -keylen 76 -kdfopt mode:EXPAND_ONLY -kdfopt digest:SHA512 -kdfopt hexkey:$(cat " +
        key_file + ") -kdfopt hexinfo:" + to_hex(info) + " HKDF | tr -d : | tr A-F a-f";
    EXPECT_EQ(ok(derive).out.substr(88, 64), to_hex(read(sealed).substr(24, 32))) << "not this message's key";
    check_hidden(derive);
  }

  void check_no_secret() {
    check_hidden("cat key");
    check_hidden("cat new.key");
    EXPECT_FALSE(shows("SECRET-CONTEXT"));
    EXPECT_FALSE(shows("SECRET-NAME"));
    EXPECT_FALSE(shows("AGE-SECRET-KEY"));
    EXPECT_TRUE(shows("--no-timings")) << "the capture lacks even srun's own messages";
  }

  std::string wire_;
};

TEST_F(Links, ShowNothingOfJobsOnSharedFiles) {
  capture(R"sh(
    job --input data --dry-run
    job --input data --verify --checksums sums
    job verify --input data.enc --against data
    job decrypt --input data.enc --output back --io mpiio
    job rekey --input data.enc --output new.enc --new-key-file new.key
    job --input data --output parts --split 1M
    srun --nodes=2 aes_cluster --input data --output raw --format raw --iv 000102030405060708090a0b0c0d0e0f
    job --input data --output sent.enc --recipients-file team.txt
    job decrypt --input sent.enc --identity me.txt
    srun --nodes=2 aes_cluster rewrap --input sent.enc --identity me.txt --recipients-file team.txt --config config.yaml
    job --input tree --plaintext-checksums plain-sums
    touch tree/SECRET-NAME-new && job --input tree --update --delete
    job rekey --input tree.enc --output new-tree.enc --new-key-file new.key
    job decrypt --input tree.enc --output tree-back
    job --input tree --pack
    srun --nodes=2 aes_cluster list --input tree.tar.enc --config config.yaml
    job decrypt --input tree.tar.enc --unpack --output unpacked
    cmp back data && cmp sent data && diff -r tree tree-back && diff -r tree unpacked)sh");
  check_no_secret();
  EXPECT_FALSE(shows("PLAINTEXT-"));
  check_hidden("age -d -i me.txt sent.enc.key.age");
  for (const char* sealed : {"data.enc", "tree.tar.enc", "tree.enc/SECRET-NAME-large.enc"})
    check_message_key_hidden("key", sealed);
  check_message_key_hidden("new.key", "new.enc");
}

TEST_F(Links, ShowNothingOfLocalFilesPipesOrJobsOnEachNode) {
  capture(R"sh(
    cp -a data tree /run/local
    job --input /run/local/data --output local.enc
    job verify --input local.enc --against /run/local/data
    job decrypt --input local.enc --output /run/local/back
    job --input /run/local/tree --pack
    piped() { srun --nodes=2 --input=0 aes_cluster "$@" --config config.yaml --no-timings; }
    piped --input - --output piped.enc <data
    piped decrypt --input piped.enc --output - | cmp - data
    piped verify --input piped.enc --key-file /dev/stdin <key
    test-cluster on node1 cp -a tree /run/local
    test-cluster on node1 ln -s /SECRET-NAME-outside /run/local/tree/SECRET-NAME-link
    job --per-node --input /run/local/tree --output 'tree.{node}.enc' 2>warnings
    grep 'node1: warning.*SECRET-NAME-link' warnings
    job --per-node --input /run/local/tree --output 'pack.{node}.enc' --pack --recipients-file team.txt
    job decrypt --per-node --input 'pack.{node}.enc' --unpack --output /run/local/unpacked --identity me.txt)sh");
  check_no_secret();
  EXPECT_FALSE(shows("PLAINTEXT-"));
  check_hidden("age -d -i me.txt pack.node1.enc.key.age");
  for (const char* sealed : {"local.enc", "piped.enc"}) check_message_key_hidden("key", sealed);
}

TEST_F(Links, ShowNoPlaintextOfAScatteredVerifyOrRekey) {
  capture(R"sh(
    aes_cluster --input data --config config.yaml && aes_cluster --input tree --config config.yaml
    job verify --input data.enc --io scatter
    job verify --input tree.enc --io scatter
    job rekey --input data.enc --output new.enc --new-key-file new.key --io scatter)sh");
  check_no_secret();
  EXPECT_FALSE(shows("PLAINTEXT-"));
  EXPECT_GT(wire_.size(), read("data.enc").size() / 2) << "nothing was scattered";
  check_message_key_hidden("key", "data.enc");
  check_message_key_hidden("new.key", "new.enc");
}

TEST_F(Links, ShowOnlyTheDataOfAScatteredEncryptionWhichSaysSo) {
  capture(R"sh(
    job --input data --io scatter --quiet 2>said
    job --input tree --io scatter
    srun --nodes=2 aes_cluster --input data --output raw --io scatter --format raw --iv 000102030405060708090a0b0c0d0e0f)sh");
  check_no_secret();
  EXPECT_TRUE(shows("PLAINTEXT-"));
  EXPECT_NE(read("said").find("sends plaintext between the nodes"), std::string::npos);
  check_message_key_hidden("key", "data.enc");
}

TEST_F(Links, WhatSrunItselfSendsIsRefusedOrPointedOut) {
  const Outcome outcome = ok(on_cluster(R"sh(
    refused() { ! srun --nodes=2 "${@:2}" 2>../said && grep -e "$1" ../said >&2; }
    refused --input=0 aes_cluster --input data --key-file /dev/stdin <key
    refused --input=0 aes_cluster --input data --key-file /dev/stdin --io scatter <key
    refused --input=0 aes_cluster --input - --output data.enc <data
    refused 'of its own' sh -c 'hostname | aes_cluster --input - --output data.enc'
    test ! -e data.enc
    srun --nodes=2 aes_cluster --input - --output scattered.enc --io scatter <data
    srun --nodes=2 sh -c 'cat key | aes_cluster --input data --key-file /dev/stdin --context label')sh",
                                        "--nodes 2"));
  EXPECT_TRUE(outcome.says("has sent --context to every node")) << outcome.transcript();
  check_decrypts("scattered.enc", "data");
  check_decrypts("data.enc", "data", "--context label");
}

}  // namespace
}  // namespace aes_cluster::test
