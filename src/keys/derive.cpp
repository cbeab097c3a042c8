#include "keys/derive.hpp"

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>

#include <memory>

#include "core/openssl.hpp"

namespace aes_cluster {

void hkdf(HkdfStep step, std::string digest, ConstBytes key, ConstBytes other, Bytes output) {
  thread_local const std::unique_ptr<EVP_KDF, decltype(&EVP_KDF_free)> kdf(
      EVP_KDF_fetch(nullptr, "HKDF", nullptr), EVP_KDF_free);
  check_openssl(kdf != nullptr, "EVP_KDF_fetch");
  const std::unique_ptr<EVP_KDF_CTX, decltype(&EVP_KDF_CTX_free)> context(EVP_KDF_CTX_new(kdf.get()),
                                                                          EVP_KDF_CTX_free);
  check_openssl(context != nullptr, "EVP_KDF_CTX_new");
  const auto octets = [](const char* name, ConstBytes bytes) {
    return OSSL_PARAM_construct_octet_string(name, const_cast<std::uint8_t*>(bytes.data()), bytes.size());
  };
  const bool extracts = step == HkdfStep::extract;
  int mode = extracts ? EVP_KDF_HKDF_MODE_EXTRACT_ONLY : EVP_KDF_HKDF_MODE_EXPAND_ONLY;
  const std::array parameters{OSSL_PARAM_construct_int(OSSL_KDF_PARAM_MODE, &mode),
                              OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, digest.data(), 0),
                              octets(OSSL_KDF_PARAM_KEY, key),
                              octets(extracts ? OSSL_KDF_PARAM_SALT : OSSL_KDF_PARAM_INFO, other),
                              OSSL_PARAM_construct_end()};
  check_openssl(EVP_KDF_derive(context.get(), output.data(), output.size(), parameters.data()) == 1,
                "EVP_KDF_derive");
}

void expand_key(const Key& key, std::string_view info, Bytes output) {
  hkdf(HkdfStep::expand, "SHA512", key.bytes(), bytes_of(info), output);
}

std::string fingerprint_of(const Key& key) {
  std::array<std::uint8_t, 8> fingerprint{};
  expand_key(key, "aes_cluster key fingerprint", fingerprint);
  return to_hex(fingerprint);
}

std::string signature_of(const Key& key, std::string_view purpose, std::string_view text) {
  Key derived(32);
  expand_key(key, purpose, derived.bytes());
  std::array<std::uint8_t, 32> signature{};
  check_openssl(
      EVP_Q_mac(nullptr, "HMAC", nullptr, "SHA256", nullptr, derived.bytes().data(), derived.size(),
                bytes_of(text).data(), text.size(), signature.data(), signature.size(), nullptr) != nullptr,
      "EVP_Q_mac");
  return to_hex(signature);
}

bool equal_secrets(ConstBytes a, ConstBytes b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace aes_cluster
