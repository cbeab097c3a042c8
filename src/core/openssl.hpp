#pragma once

#include <string>

#include "core/bytes.hpp"

namespace aes_cluster {

// Throws, with OpenSSL's own reason, unless `succeeded`.
void check_openssl(bool succeeded, const char* call);

void fill_random(Bytes bytes);
std::uint64_t random_number();

std::string to_hex(ConstBytes bytes);
// False unless `digits` are exactly two hex digits for each of `bytes`.
[[nodiscard]] bool from_hex(const char* digits, Bytes bytes);

std::string sha256_hex(std::string_view text);

std::string openssl_version();

}  // namespace aes_cluster
