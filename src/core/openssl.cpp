#include "core/openssl.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <array>

#include "core/error.hpp"

namespace aes_cluster {

void check_openssl(bool succeeded, const char* call) {
  if (succeeded) return;
  std::array<char, 256> reason{};
  ERR_error_string_n(ERR_get_error(), reason.data(), reason.size());
  ERR_clear_error();
  throw Error(ExitCode::failure, fmt::format("OpenSSL: {} failed: {}", call, reason.data()),
              "check OpenSSL's installation and configuration (OPENSSL_CONF)");
}

void fill_random(Bytes bytes) {
  check_openssl(RAND_bytes_ex(nullptr, bytes.data(), bytes.size(), 0) == 1, "RAND_bytes");
}

std::uint64_t random_number() {
  std::uint64_t number = 0;
  fill_random({reinterpret_cast<std::uint8_t*>(&number), sizeof number});
  return number;
}

void update_cipher(EVP_CIPHER_CTX* context, ConstBytes input, Bytes output) {
  for (std::size_t done = 0; done < input.size(); done += gib) {
    const int size = narrow<int>(std::min(gib, input.size() - done));
    int written = 0;
    const int result = EVP_CipherUpdate(context, &output[done], &written, &input[done], size);
    check_openssl(result == 1 && written == size, "EVP_CipherUpdate");
  }
}

std::string to_hex(ConstBytes bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

bool from_hex(const char* digits, Bytes bytes) {
  std::size_t size = 0;
  const int result = OPENSSL_hexstr2buf_ex(bytes.data(), bytes.size(), &size, digits, '\0');
  ERR_clear_error();
  return result == 1 && size == bytes.size();
}

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  check_openssl(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1, "EVP_DigestInit");
}

void Sha256::add(ConstBytes bytes) {
  check_openssl(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1, "EVP_DigestUpdate");
}

std::string Sha256::finish() {
  std::array<std::uint8_t, 32> digest{};
  check_openssl(EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr) == 1, "EVP_DigestFinal");
  return to_hex(digest);
}

std::string sha256_hex(std::string_view text) {
  Sha256 digest;
  digest.add(bytes_of(text));
  return digest.finish();
}

std::string openssl_version() { return OpenSSL_version(OPENSSL_VERSION_STRING); }

}  // namespace aes_cluster
