#include "keys/key_file.hpp"

#include <cctype>

#include "core/openssl.hpp"
#include "fuzz.hpp"

// A key is the file's bytes, or all of its hex digits: never padded, never cut.
void aes_cluster::fuzz(ConstBytes input) {
  const Key key = parse_key(input, "key");
  require(key.size() == 16 || key.size() == 24 || key.size() == 32);
  std::string digits;
  for (const std::uint8_t byte : input) {
    if (std::isxdigit(byte) != 0) digits += static_cast<char>(std::tolower(byte));
  }
  require(std::ranges::equal(key.bytes(), input) || to_hex(key.bytes()) == digits);
}
