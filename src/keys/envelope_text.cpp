#include "keys/envelope_text.hpp"

#include <algorithm>
#include <array>
#include <bitset>

#include "core/openssl.hpp"

namespace aes_cluster {
namespace {

constexpr std::size_t digest_bits = 256;
using RecipientsDigest = std::array<std::uint8_t, digest_bits / 8>;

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
  for (const std::uint8_t byte : digest) blanks += std::bitset<8>(byte).to_string(' ', '\t');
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
  for (std::size_t i = 0; i < digest.size(); ++i)
    digest.at(i) = narrow<std::uint8_t>(std::bitset<8>(&blanks.at(8 * i), 8, ' ', '\t').to_ulong());
  contents.recipients_digest = to_hex(digest);
  return contents;
}

}  // namespace aes_cluster
