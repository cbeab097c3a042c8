#include "core/text.hpp"

#include <fmt/core.h>
#include <openssl/asn1.h>

#include <clocale>
#include <cwctype>

#include "core/bytes.hpp"
#include "core/error.hpp"

namespace aes_cluster {
namespace {

struct Character {
  std::size_t bytes = 1;
  bool valid = false;
  unsigned long code = 0;
};

// A byte that is not UTF-8 counts as one character, as it does on a Latin-1 terminal.
Character first_character(std::string_view text) {
  Character found;
  const ConstBytes start = bytes_of(text.substr(0, 4));
  const int bytes = UTF8_getc(start.data(), narrow<int>(start.size()), &found.code);
  return bytes > 0 ? Character{narrow<std::size_t>(bytes), true, found.code} : Character{1, false, start[0]};
}

// The C0 and C1 controls, and the marks that change the direction in which a line is shown.
bool is_control(unsigned long code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

bool is_utf8(std::string_view text) {
  for (Character next; !text.empty(); text.remove_prefix(next.bytes)) {
    next = first_character(text);
    if (!next.valid) return false;
  }
  return true;
}

std::string upper_case(std::string_view text) {
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (unicode == nullptr) throw Error(ExitCode::failure, "the locale C.UTF-8 is missing", "install it");
  std::string upper;
  for (Character next; !text.empty(); text.remove_prefix(next.bytes)) {
    next = first_character(text);
    std::array<std::uint8_t, 4> bytes{};
    const int size =
        next.valid ? UTF8_putc(bytes.data(), bytes.size(), towupper_l(narrow<wint_t>(next.code), unicode))
                   : 0;
    upper += size > 0 ? text_of(bytes).substr(0, narrow<std::size_t>(size)) : text.substr(0, next.bytes);
  }
  return upper;
}

std::string printable(std::string_view text) {
  std::string shown;
  for (Character next; !text.empty(); text.remove_prefix(next.bytes)) {
    next = first_character(text);
    if (!is_control(next.code)) {
      shown += text.substr(0, next.bytes);
      continue;
    }
    for (const std::uint8_t byte : bytes_of(text.substr(0, next.bytes)))
      shown += fmt::format("\\x{:02x}", byte);
  }
  return shown;
}

std::string escaped_name(std::string_view name) {
  std::string doubled;
  for (const char byte : name) doubled.append(byte == '\\' ? 2 : 1, byte);
  return printable(doubled);
}

}  // namespace aes_cluster
