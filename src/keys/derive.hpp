#pragma once

#include <string>

#include "core/secret.hpp"

namespace aes_cluster {

// One half of HKDF (RFC 5869). `other` is the salt when extracting, and the info when expanding.
enum class HkdfStep { extract, expand };
void hkdf(HkdfStep step, std::string digest, ConstBytes key, ConstBytes other, Bytes output);

// HKDF-Expand with SHA-512. Every use has an `info` that starts with its own label.
void expand_key(const Key& key, std::string_view info, Bytes output);

// 16 hex digits that tell keys apart and reveal nothing of them.
std::string fingerprint_of(const Key& key);

// HMAC-SHA-256 of `text`, in hex, under a key derived for `purpose`.
std::string signature_of(const Key& key, std::string_view purpose, std::string_view text);

// In constant time.
bool equal_secrets(ConstBytes a, ConstBytes b);

}  // namespace aes_cluster
