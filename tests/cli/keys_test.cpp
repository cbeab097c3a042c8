#include "harness/oracles.hpp"
#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

class Keys : public Transcript {
 protected:
  Keys() { make_file("data", 1000); }

  // Whether the program reads from "candidate" the key that OpenSSL is given as `hex`.
  void check_key(const std::string& file_bytes, const std::string& hex) {
    SCOPED_TRACE(testing::PrintToString(file_bytes));
    const std::string iv(32, '0');
    write("candidate", file_bytes);
    ok("aes_cluster --input data --force --format raw --key-file candidate --iv " + iv);
    ok("openssl enc -aes-" + to_string(4 * hex.size()) + "-ctr -K " + hex + " -iv " + iv +
       " -in data | cmp - data.enc");
  }

  const std::string default_key = home() / ".config/aes_cluster/key";
};

TEST_F(Keys, TheFirstEncryptionMakesTheDefaultKeyAndSaysSo) {
  const Outcome first = ok("aes_cluster --input data --quiet");
  EXPECT_TRUE(first.says(default_key) && first.says("ack")) << first.transcript();
  EXPECT_EQ(ok("stat -c %a ~/.config/aes_cluster/key").out, "600\n");
  const std::string key = read(default_key);
  EXPECT_EQ(ok("aes_cluster --input data --force --quiet").err, "");
  EXPECT_EQ(read(default_key), key);
}

TEST_F(Keys, JobsThatStartTogetherShareOneKey) {
  ok("printf '%s\\n' a b c d e f | xargs -P 6 -n 1 aes_cluster --input data --output");
  for (const char* output : {"a", "b", "c", "d", "e", "f"}) check_decrypts(output, "data");
  EXPECT_EQ(files(home() / ".config/aes_cluster"), Names{"key"});
}

TEST_F(Keys, TheOptionBeatsTheVariableWhichBeatsTheDefault) {
  ok("aes_cluster keygen --output one && aes_cluster keygen --output two");
  ok("XDG_CONFIG_HOME=$PWD/xdg aes_cluster --input data --output by-default");
  environment["XDG_CONFIG_HOME"] = path("xdg");
  ok("AES_CLUSTER_KEY_FILE=one aes_cluster --input data --output by-variable");
  ok("AES_CLUSTER_KEY_FILE=one aes_cluster --input data --output by-option --key-file two");
  check_decrypts("by-default", "data", "--key-file xdg/aes_cluster/key");
  check_decrypts("by-variable", "data", "--key-file one");
  check_decrypts("by-option", "data", "--key-file two");
  EXPECT_FALSE(exists(default_key));
}

TEST_F(Keys, NoOtherKeyIsEverInvented) {
  ok("aes_cluster keygen --output key && aes_cluster --input data --key-file key");
  refused(2, "aes_cluster decrypt --input data.enc --output back", {"key"});
  refused(2, "aes_cluster --input data --output x --key-file absent", {"absent"});
  refused(2, "AES_CLUSTER_KEY_FILE=absent aes_cluster --input data --output x", {"absent"});
  EXPECT_FALSE(exists(default_key));
}

TEST_F(Keys, RawNeverUsesTheDefaultKey) {
  ok("aes_cluster --input data");
  refused(2, "aes_cluster --input data --output x --format raw --iv " + std::string(32, '0'), {"--key-file"});
}

TEST_F(Keys, KeygenMakesPrivateKeysOfEachSize) {
  for (const std::size_t bits : {128, 192, 256}) {
    const std::string name = "key" + to_string(bits);
    ok("aes_cluster keygen --bits " + to_string(bits) + " --output " + name);
    EXPECT_EQ(ok("stat -c %a " + name).out, "600\n");
    EXPECT_EQ(read(name).find_first_not_of("0123456789abcdef"), bits / 4);
  }
  EXPECT_NE(read("key128").substr(0, 32), read("key256").substr(0, 32));
  refused(2, "aes_cluster keygen --bits 100 --output x", {"--bits"});
  refused(2, "aes_cluster --input data --key-file key192", {"192"});
}

TEST_F(Keys, NothingOverwritesAKey) {
  make_key();
  refused(1, "aes_cluster keygen --output key", {"key"});
  EXPECT_NE(run("aes_cluster keygen --output key --force").status, 0);
  refused(2, "aes_cluster --input data --output key --force", {"key"});
  refused(2, "aes_cluster --input data --timings key --force", {"key"});
  EXPECT_EQ(read("key"), key_hex() + "\n");
}

TEST_F(Keys, NotEvenTheDefaultKeyWhileAnotherIsInUse) {
  ok("aes_cluster --input data");
  const std::string before = read(default_key);
  make_key();
  refused(2, "aes_cluster --input data --force --output ~/.config/aes_cluster/key", {"key"});
  EXPECT_EQ(read(default_key), before);
}

// tests/unit/key_file_test.cpp has the other ways to write one, and to get it wrong.
TEST_F(Keys, AreReadInHexOrAsRawBytesAndNeverPadded) {
  check_key(key_hex(128) + "\r\n", key_hex(128));
  const std::string raw = std::string(31, '\xfe') + "\n";
  check_key(raw, to_hex(raw));
  write("bad.key", "abcd");
  refused(2, "aes_cluster --input data --force --key-file bad.key", {"bad.key"});
}

TEST_F(Keys, MayComeThroughAPipeThatOneRankReads) {
  make_key();
  ok("mkfifo pipe && { cat key >pipe & } && " + mpirun(3) + "aes_cluster --input data --key-file pipe");
  check_decrypts("data.enc", "data");
}

TEST_F(Keys, AWrongKeyOrContextIsExit3) {
  make_key();
  ok("aes_cluster --input data --context right && aes_cluster keygen --output other");
  const std::string job = "aes_cluster decrypt --input data.enc --output back";
  refused(3, job + " --context right --key-file other", {"data.enc", "key"});
  refused(3, mpirun(3) + job + " --context wrong", {"data.enc", "context"});
  make_key(128);
  refused(3, job + " --context right", {"data.enc"});
}

}  // namespace
}  // namespace aes_cluster::test
