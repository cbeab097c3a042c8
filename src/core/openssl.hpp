#pragma once

#include <memory>
#include <string>

#include "core/bytes.hpp"

struct evp_cipher_ctx_st;
struct evp_md_ctx_st;

namespace aes_cluster {

// Throws, with OpenSSL's own reason, unless `succeeded`.
void check_openssl(bool succeeded, const char* call);

void fill_random(Bytes bytes);
std::uint64_t random_number();

// EVP_CipherUpdate for any size, where the output is as long as the input.
void update_cipher(evp_cipher_ctx_st* context, ConstBytes input, Bytes output);

std::string to_hex(ConstBytes bytes);
// False unless `digits` are exactly two hex digits for each of `bytes`.
[[nodiscard]] bool from_hex(const char* digits, Bytes bytes);

// The digest of bytes that come a piece at a time.
class Sha256 {
 public:
  Sha256();
  void add(ConstBytes bytes);
  std::string finish();  // in hex

 private:
  std::shared_ptr<evp_md_ctx_st> context_;
};

std::string sha256_hex(std::string_view text);

std::string openssl_version();

}  // namespace aes_cluster
