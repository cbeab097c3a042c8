#include "keys/key_file.hpp"

#include "core/openssl.hpp"
#include "keys/envelope_text.hpp"
#include "working_folder.hpp"

namespace aes_cluster {
namespace {

class KeyFiles : public WorkingFolder {
 protected:
  // In hex.
  static std::string key_in(const std::string& content) {
    write("my.key", content);
    return to_hex(read_key_file("my.key").bytes());
  }

  const std::string digits_ = "000102030405060708090a0b0c0d0e0f";
};

TEST_F(KeyFiles, AreReadAsPeopleSaveThem) {
  for (const std::string& content :
       Words{digits_, digits_ + "\r\n", "\xef\xbb\xbf" + digits_, "\xef\xbb\xbf" + digits_ + "\r\n\r\n",
             " \t" + digits_ + "\n\n", "00010203 04050607\r\n08090A0B 0C0D0E0F",
             " 00010203 04050607\n08090A0B 0C0D0E0F \n"}) {
    EXPECT_EQ(key_in(content), digits_);
  }
}

TEST_F(KeyFiles, GiveRawBytesIntact) {
  for (const std::string& key : Words{std::string(text_of(unhex(digits_))),
                                      "\n\x80\x01 raw\r\n\xff key\x02\n", std::string(31, '\xfe') + "\n"}) {
    EXPECT_EQ(key_in(key), to_hex(bytes_of(key)));
  }
}

TEST_F(KeyFiles, AreNeverPaddedCutOrTakenFromAPassphrase) {
  const std::string longest = digits_ + digits_;
  const auto in_utf16 = [](const std::string& text) {
    std::string bytes = "\xff\xfe";
    for (const char letter : text) bytes += {letter, '\0'};
    return bytes;
  };
  const std::map<std::string, std::string> causes{
      {"", "empty"},
      {"\n", ""},
      {"abcd", "4 hex digits"},
      {"0123456789abcdef", "16 hex digits"},
      {longest.substr(1), "63 hex digits"},
      {longest + "0", "65 hex digits"},
      {longest + "00", "66 hex digits"},
      {"0x" + longest, ""},
      {"correct horse battery staple 123", "passphrase"},
      {"a passphrase of 32 characters...", "passphrase"},
      {"gr\xc3\xbc\xc3\x9f"
       "e aus wien",
       "passphrase"},
      {std::string(32, '\x01') + "\n", "line end"},
      {std::string(33, '\xfe'), ""},
      {in_utf16("abcdef0"), "UTF-16"},  // as long as a raw key
      {in_utf16(digits_), "UTF-16"},
      {longest + std::string(key_file_limit, ' '), "too large"},
  };
  for (const auto& cause : causes) {
    SCOPED_TRACE(testing::PrintToString(cause.first));
    EXPECT_ERROR(key_in(cause.first), 2, "my.key");
    EXPECT_ERROR(key_in(cause.first), 2, cause.second);
  }
  EXPECT_ERROR(read_key_file("/dev/zero"), 2, "/dev/zero");
}

TEST(EnvelopeTexts, AreKeyFilesThatAlsoTellWhomTheyAreFor) {
  const Key key(seeded_bytes(32, 1));
  const auto text = envelope_text(key, {"a", "b"});
  EXPECT_EQ(to_hex(parse_key(text.bytes(), "text", KeyUse::aes).bytes()), to_hex(key.bytes()));
  // The SHA-256 of "a\nb\n".
  EXPECT_EQ(parse_envelope_text(text.bytes(), "text", KeyUse::aes).recipients_digest,
            "911169ddaaf146aff539f58c26c489af3b892dff0fe283c1c264c65ae5aa59a2");
  EXPECT_EQ(text_of(text.bytes()).substr(64, 9), "\n\t  \t   \t");
  EXPECT_EQ(parse_envelope_text(key_file_text(key).bytes(), "text", KeyUse::aes).recipients_digest, "");
}

}  // namespace
}  // namespace aes_cluster
