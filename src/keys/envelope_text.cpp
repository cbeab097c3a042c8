#include "keys/envelope_text.hpp"

#include <algorithm>
#include <array>

#include "core/openssl.hpp"

namespace aes_cluster {
namespace {

constexpr std::size_t digest_bits = 256;
using RecipientsDigest = std::array<std::uint8_t, digest_bits / 8>;

constexpr std::uint8_t mask_of(std::size_t bit) { return static_cast<std::uint8_t>(0x80U >> bit % 8); }

}  // namespace

std::string digest_of_recipients(const std::vector<std::string>& recipients) {
  Sha256 digest;
  for (const std::string& recipient : recipients) digest.add(bytes_of(recipient + "\n"));
  return digest.finish();
}

Secret<envelope_text_limit> envelope_text(const Key& key, const std::vector<std::string>& recipients) {
  RecipientsDigest digest{};
  check_openssl(from_hex(digest_of_recipients(recipients).c_str(), digest), "OPENSSL_hexstr2buf");
  std::string blanks;
  for (std::size_t bit = 0; bit < digest_bits; ++bit)
    blanks += (digest.at(bit / 8) & mask_of(bit)) != 0 ? '\t' : ' ';
  blanks += '\n';

  const auto first_line = key_file_text(key);
  Secret<envelope_text_limit> text(first_line.size() + blanks.size());
  std::ranges::copy(blanks, std::ranges::copy(first_line.bytes(), text.bytes().begin()).out);
  return text;
}

EnvelopeContents parse_envelope_text(ConstBytes text, std::string_view name, KeyUse use) {
  EnvelopeContents contents{parse_key(text, name, use)};
  const std::string_view blanks = text_of(text).substr(text_of(text).find('\n') + 1);
  if (blanks.find_first_not_of(" \t") != digest_bits) return contents;
  RecipientsDigest digest{};
  for (std::size_t bit = 0; bit < digest_bits; ++bit) {
    if (blanks[bit] == '\t') digest.at(bit / 8) |= mask_of(bit);
  }
  contents.recipients_digest = to_hex(digest);
  return contents;
}

}  // namespace aes_cluster
