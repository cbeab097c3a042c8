// What other programs encrypted is named for what it is.

#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

class ForeignFiles : public Transcript {
 protected:
  ForeignFiles() {
    make_key();
    write("data", "a few words\n");
  }

  // The file "sealed" is refused however it is given, and the hint names `opener`.
  void check_named(const std::string& what, const std::string& opener) {
    const Words words{what, "open it with " + opener};
    refused(3, "aes_cluster decrypt --input sealed --output out --salvage", words);
    refused(3, "aes_cluster verify --input sealed", words);
    refused(3, "cat sealed | aes_cluster decrypt --input - --output out", words);
    refused(2, "aes_cluster --input data --key-file <(cat sealed data)", {what});
  }

  // The raw format would turn it into garbage, and exit 0.
  void check_refused_as_raw(const std::string& what) {
    const std::string raw = "aes_cluster decrypt --format raw --iv " + key_hex(128);
    refused(3, raw + " --input sealed --output out", {what});
    EXPECT_EQ(refused(3, "cat sealed | " + raw + " --input - --output -", {what}).out, "");
  }
};

TEST_F(ForeignFiles, Age) {
  SKIP_UNLESS(run("age-keygen -o identity").status == 0, "needs age");
  for (const std::string armour : {"", "--armor"}) {
    ok("age --encrypt -i identity " + armour + " data >sealed");
    check_named("an age file", "age --decrypt");
    check_refused_as_raw("an age file");
    ok("age --decrypt -i identity sealed | cmp - data");
  }
  refused(2, "aes_cluster --input data --key-file identity", {"an age identity"});
  refused(3, "aes_cluster verify --input identity", {"an age identity", "name the encrypted file"});
}

TEST_F(ForeignFiles, Gpg) {
  SKIP_UNLESS(run("command -v gpg").status == 0, "needs gpg");
  const std::string gpg =
      "gpg --batch --no-autostart --pinentry-mode loopback --passphrase x --s2k-count 65536 ";
  for (const std::string armour : {"", "--armor"}) {
    ok(gpg + armour + " --symmetric <data >sealed");
    check_named("(gpg) message", "gpg --decrypt");
    ok(gpg + "--decrypt sealed | cmp - data");
  }
  check_refused_as_raw("(gpg) message");
  // The starts of messages to an RSA and to an ECDH key (RFC 9580, section 5.1).
  for (const std::string start : {"\x85\x01\x8c\x03keyid678\x01", "\x84\x5e\x03keyid678\x12"}) {
    write("sealed", start + std::string(100, 'x'));
    check_named("(gpg) message", "gpg --decrypt");
  }
}

TEST_F(ForeignFiles, Crypt4gh) {
  write("sealed", std::string("crypt4gh\1\0\0\0\1\0\0\0", 16) + std::string(150, 'x'));
  check_named("a Crypt4GH file", "crypt4gh decrypt");
  check_refused_as_raw("a Crypt4GH file");
}

TEST_F(ForeignFiles, OpensslEncWithAPassword) {
  for (const std::string armour : {"", " -a"}) {
    const std::string options = " -aes-256-cbc -pbkdf2 -k secret";
    ok("openssl enc" + armour + options + " <data >sealed");
    check_named("openssl enc made with a password",
                "openssl enc -d" + armour + " and the options that made it");
    check_refused_as_raw("openssl enc");
    ok("openssl enc -d" + armour + options + " <sealed | cmp - data");
  }
}

// A binary OpenPGP message has no magic number, so one raw file in some 100,000 starts like one.
TEST_F(ForeignFiles, ARawFileThatLooksLikeOneByChanceStillDecrypts) {
  write("sealed", "\x8c\x0d\x04\x09" + std::string(100, 'x'));
  const std::string raw = " --format raw --iv " + key_hex(128);
  ok("aes_cluster decrypt --input sealed --output out" + raw);
  ok("aes_cluster --input out --output -" + raw + " | cmp - sealed");
}

TEST_F(ForeignFiles, MayBeEncryptedLikeAnyOther) {
  write("sealed", "Salted__" + std::string(100, 'x'));
  ok("cat sealed | aes_cluster --input - --output out");
  check_decrypts("out", "sealed");
}

}  // namespace
}  // namespace aes_cluster::test
