#include "mpi/link_cipher.hpp"

#include <openssl/evp.h>

#include "core/error.hpp"
#include "core/openssl.hpp"
#include "support.hpp"

namespace aes_cluster {
namespace {

std::string from_digits(const std::string& digits) {
  std::string bytes(digits.size() / 2, '\0');
  EXPECT_TRUE(from_hex(digits.c_str(), writable_bytes(bytes)));
  return bytes;
}

// As an ECPrivateKey of RFC 5915, on P-256.
HpkeKeyPair pair_with(const std::string& private_key) {
  const std::string der = from_digits("30310201010420" + private_key + "a00a06082a8648ce3d030107");
  const std::uint8_t* next = bytes_of(der).data();
  return {{d2i_PrivateKey(EVP_PKEY_EC, nullptr, &next, narrow<long>(der.size())), EVP_PKEY_free}};
}

// RFC 9180, appendix A.3.1, and its first encryption.
class Hpke : public testing::Test {
 protected:
  const HpkeKeyPair ephemeral_ =
      pair_with("4995788ef4b9d6132b249ce59a77281493eb39af373d236a1fe415cb0c2d7beb");
  const HpkeKeyPair recipient_ =
      pair_with("f3ce7fdae57e1a310d87f1ebbde6f328be0a99cdbcadf4d6589cf29de4b8ffd2");
  const HpkeLabels labels_{"Ode on a Grecian Urn", "Count-0"};
  const std::string plaintext_ = "Beauty is truth, truth beauty";
  const std::string sealed_ = from_digits(
      "04a92719c6195d5085104f469a8b9814d5838ff72b60501e2c4466e5e67b325ac98536d7b61a1af4b78e5b7f951c0900be863c"
      "40"
      "3ce65c9bfcb9382657222d18c4"
      "5ad590bb8baa577f8619db35a36311226a896e7342a6d836d8b7bcd2f20b6c7f9076ac232e3ab2523f39513434");
};

TEST_F(Hpke, GivesThePublishedAnswers) {
  EXPECT_EQ(hpke_seal(recipient_.public_key(), labels_, bytes_of(plaintext_), ephemeral_), sealed_);
  std::string opened(plaintext_.size(), '\0');
  EXPECT_TRUE(hpke_open(recipient_, labels_, sealed_, writable_bytes(opened)));
  EXPECT_EQ(opened, plaintext_);
}

TEST_F(Hpke, OpensNothingElse) {
  std::string opened(plaintext_.size(), '\0');
  for (std::size_t i = 0; i < sealed_.size(); ++i) {
    std::string altered = sealed_;
    altered[i] ^= 1;
    EXPECT_FALSE(hpke_open(recipient_, labels_, altered, writable_bytes(opened))) << i;
  }
  EXPECT_FALSE(hpke_open(ephemeral_, labels_, sealed_, writable_bytes(opened)));
  EXPECT_FALSE(hpke_open(recipient_, {"another", labels_.aad}, sealed_, writable_bytes(opened)));
  EXPECT_FALSE(hpke_open(recipient_, labels_, sealed_.substr(1), writable_bytes(opened)));
  EXPECT_EQ(opened, std::string(opened.size(), '\0'));
}

TEST(LinkCiphers, OfOneJobReadEachOtherAndNoOther) {
  const LinkCipher first, stranger;
  const HpkeKeyPair pair = HpkeKeyPair::generate();
  const std::string invitation = first.invitation_for(pair.public_key());
  const LinkCipher second(pair, invitation);
  EXPECT_THROW(LinkCipher(HpkeKeyPair::generate(), invitation), Error);
  for (const std::size_t size : {0U, 1U, 16383U, 16384U, 40000U}) {
    const std::string text(size, 'x');
    std::string sealed = first.seal(bytes_of(text));
    EXPECT_EQ(second.open(sealed), text);
    EXPECT_NE(second.seal(bytes_of(text)), sealed);
    EXPECT_EQ(sealed.find("xxxxxxxx"), std::string::npos);
    EXPECT_THROW(static_cast<void>(stranger.open(sealed)), Error);
    EXPECT_THROW(static_cast<void>(second.open(sealed.substr(0, sealed.size() - 1))), Error);
    sealed.back() ^= 1;
    EXPECT_THROW(static_cast<void>(second.open(sealed)), Error);
  }
}

}  // namespace
}  // namespace aes_cluster
