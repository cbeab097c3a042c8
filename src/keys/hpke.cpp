#include "keys/hpke.hpp"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>

#include <optional>

#include "core/openssl.hpp"
#include "keys/derive.hpp"

namespace aes_cluster {
namespace {

using namespace std::string_view_literals;
using Digest = Secret<32>;

// The identifiers of sections 4.1 and 5.1: the KEM is 16, the KDF is 1, and the AEAD is 1.
constexpr std::string_view kem_suite = "KEM\x00\x10"sv;
constexpr std::string_view hpke_suite = "HPKE\x00\x10\x00\x01\x00\x01"sv;
constexpr std::size_t hpke_tag_bytes = hpke_overhead_bytes - hpke_public_key_bytes;

template <class Handle>
std::unique_ptr<Handle, void (*)(Handle*)> owned(Handle* handle, void (*release)(Handle*), const char* call) {
  check_openssl(handle != nullptr, call);
  return {handle, release};
}

std::string labelled(std::string_view suite, std::string_view label) {
  return std::string("HPKE-v1").append(suite).append(label);
}

// HKDF defines an empty salt as one of zeros, which is the default here.
Digest labelled_extract(std::string_view suite, std::string_view label, ConstBytes material,
                        const Digest& salt = Digest(32)) {
  const std::string prefix = labelled(suite, label);
  Secret<128> input(prefix.size() + material.size());
  std::ranges::copy(material, std::ranges::copy(bytes_of(prefix), input.bytes().begin()).out);
  Digest extracted(32);
  hkdf(HkdfStep::extract, "SHA256", input.bytes(), salt.bytes(), extracted.bytes());
  return extracted;
}

Digest labelled_expand(std::string_view suite, std::string_view label, const Digest& key,
                       const std::string& info, std::uint8_t size) {
  const std::string whole = std::string{'\0', static_cast<char>(size)} + labelled(suite, label) + info;
  Digest expanded(size);
  hkdf(HkdfStep::expand, "SHA256", key.bytes(), bytes_of(whole), expanded.bytes());
  return expanded;
}

// Nothing if `other` is not a point of the curve.
std::optional<Digest> diffie_hellman(const HpkeKeyPair& pair, std::string_view other) {
  const auto peer = owned(EVP_PKEY_new(), EVP_PKEY_free, "EVP_PKEY_new");
  check_openssl(EVP_PKEY_copy_parameters(peer.get(), pair.own.get()) == 1, "EVP_PKEY_copy_parameters");
  if (EVP_PKEY_set1_encoded_public_key(peer.get(), bytes_of(other).data(), other.size()) != 1)
    return std::nullopt;
  const auto context = owned(EVP_PKEY_CTX_new_from_pkey(nullptr, pair.own.get(), nullptr), EVP_PKEY_CTX_free,
                             "EVP_PKEY_CTX_new");
  Digest shared(32);
  std::size_t size = shared.size();
  check_openssl(
      EVP_PKEY_derive_init(context.get()) == 1 && EVP_PKEY_derive_set_peer(context.get(), peer.get()) == 1 &&
          EVP_PKEY_derive(context.get(), shared.bytes().data(), &size) == 1 && size == shared.size(),
      "EVP_PKEY_derive");
  return shared;
}

// Sections 4.1 and 5.1. `public_keys` is the ephemeral one, and then the recipient's. The first message of a
// context has the base nonce itself.
auto start_cipher(const Digest& agreed, const std::string& public_keys, HpkeLabels labels, bool seals) {
  const Digest shared_secret = labelled_expand(
      kem_suite, "shared_secret", labelled_extract(kem_suite, "eae_prk", agreed.bytes()), public_keys, 32);
  std::string schedule(1, '\0');  // the base mode
  schedule += text_of(labelled_extract(hpke_suite, "psk_id_hash", {}).bytes());
  schedule += text_of(labelled_extract(hpke_suite, "info_hash", bytes_of(labels.info)).bytes());
  const Digest secret = labelled_extract(hpke_suite, "secret", {}, shared_secret);
  const Digest key = labelled_expand(hpke_suite, "key", secret, schedule, 16);
  const Digest nonce = labelled_expand(hpke_suite, "base_nonce", secret, schedule, 12);

  auto cipher = owned(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free, "EVP_CIPHER_CTX_new");
  int size = 0;
  check_openssl(EVP_CipherInit_ex2(cipher.get(), EVP_aes_128_gcm(), key.bytes().data(), nonce.bytes().data(),
                                   seals ? 1 : 0, nullptr) == 1 &&
                    EVP_CipherUpdate(cipher.get(), nullptr, &size, bytes_of(labels.aad).data(),
                                     narrow<int>(labels.aad.size())) == 1,
                "EVP_CipherInit");
  return cipher;
}

// Returns false if the tag is wrong.
bool finish_cipher(EVP_CIPHER_CTX* cipher, ConstBytes input, Bytes output) {
  int size = 0;
  check_openssl(EVP_CipherUpdate(cipher, output.data(), &size, input.data(), narrow<int>(input.size())) == 1,
                "EVP_CipherUpdate");
  return EVP_CipherFinal_ex(cipher, output.data(), &size) == 1;
}

}  // namespace

HpkeKeyPair HpkeKeyPair::generate() {
  return {owned(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free, "EVP_PKEY_keygen")};
}

std::string HpkeKeyPair::public_key() const {
  std::string encoded(hpke_public_key_bytes, '\0');
  std::size_t size = 0;
  check_openssl(EVP_PKEY_get_octet_string_param(own.get(), OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY,
                                                writable_bytes(encoded).data(), encoded.size(), &size) == 1 &&
                    size == encoded.size(),
                "EVP_PKEY_get_octet_string_param");
  return encoded;
}

std::string hpke_seal(std::string_view recipient, HpkeLabels labels, ConstBytes plaintext,
                      const HpkeKeyPair& ephemeral) {
  const std::optional<Digest> agreed = diffie_hellman(ephemeral, recipient);
  check_openssl(agreed.has_value(), "EVP_PKEY_set1_encoded_public_key");
  std::string sealed = ephemeral.public_key();
  const auto cipher = start_cipher(agreed.value(), sealed + std::string(recipient), labels, true);
  sealed.resize(plaintext.size() + hpke_overhead_bytes);
  const Bytes ciphertext = writable_bytes(sealed).subspan(hpke_public_key_bytes);
  check_openssl(finish_cipher(cipher.get(), plaintext, ciphertext) &&
                    EVP_CIPHER_CTX_ctrl(cipher.get(), EVP_CTRL_AEAD_GET_TAG, hpke_tag_bytes,
                                        ciphertext.last(hpke_tag_bytes).data()) == 1,
                "EVP_CipherFinal");
  return sealed;
}

bool hpke_open(const HpkeKeyPair& recipient, HpkeLabels labels, std::string_view sealed, Bytes plaintext) {
  if (sealed.size() != plaintext.size() + hpke_overhead_bytes) return false;
  const std::string ephemeral(sealed.substr(0, hpke_public_key_bytes));
  std::string tag(sealed.substr(sealed.size() - hpke_tag_bytes));
  if (const std::optional<Digest> agreed = diffie_hellman(recipient, ephemeral)) {
    const auto cipher = start_cipher(*agreed, ephemeral + recipient.public_key(), labels, false);
    check_openssl(EVP_CIPHER_CTX_ctrl(cipher.get(), EVP_CTRL_AEAD_SET_TAG, hpke_tag_bytes, tag.data()) == 1,
                  "EVP_CIPHER_CTX_ctrl");
    if (finish_cipher(cipher.get(), bytes_of(sealed.substr(ephemeral.size(), plaintext.size())), plaintext))
      return true;
  }
  ERR_clear_error();
  std::ranges::fill(plaintext, 0);
  return false;
}

}  // namespace aes_cluster
