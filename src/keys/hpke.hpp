#pragma once

// Public-key encryption of one message: the base mode of HPKE (RFC 9180), with DHKEM(P-256, HKDF-SHA256),
// HKDF-SHA256 and AES-128-GCM. OpenSSL has HPKE only from 3.2, so this puts it together from the parts
// in 3.0. The curve is P-256, and not X25519, because OpenSSL's FIPS mode may have no other.

#include <memory>
#include <string>

#include "core/bytes.hpp"

struct evp_pkey_st;

namespace aes_cluster {

constexpr std::size_t hpke_public_key_bytes = 65;
constexpr std::size_t hpke_overhead_bytes = hpke_public_key_bytes + 16;

struct HpkeKeyPair {
  static HpkeKeyPair generate();
  [[nodiscard]] std::string public_key() const;

  std::shared_ptr<evp_pkey_st> own;
};

// What both sides must agree on, under the standard's names.
struct HpkeLabels {
  std::string_view info;
  std::string_view aad{};
};

// Returns the ephemeral public key, and then the ciphertext with its tag. Only a test chooses `ephemeral`.
std::string hpke_seal(std::string_view recipient, HpkeLabels labels, ConstBytes plaintext,
                      const HpkeKeyPair& ephemeral = HpkeKeyPair::generate());

// False unless the message is authentic, and fills `plaintext` exactly.
[[nodiscard]] bool hpke_open(const HpkeKeyPair& recipient, HpkeLabels labels, std::string_view sealed,
                             Bytes plaintext);

}  // namespace aes_cluster
