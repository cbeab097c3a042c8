#pragma once

// The fields of a manifest and of a pack's index. Numbers are unsigned LEB128, and negative seconds are in
// two's complement. A string is its length, then its bytes.

#include <ctime>

#include "core/bytes.hpp"
#include "core/error.hpp"
#include "core/range.hpp"

namespace aes_cluster {

struct Encoder {
  std::string bytes;

  template <class Number>
  void number(Number value) {
    auto rest = static_cast<std::uint64_t>(value);
    for (; rest >= 0x80; rest >>= 7) bytes += static_cast<char>(rest | 0x80);
    bytes += static_cast<char>(rest);
  }
  void text(std::string_view value) {
    number(value.size());
    bytes += value;
  }
  void time(timespec value) {
    number(value.tv_sec);
    number(value.tv_nsec);
  }
};

struct Decoder {
  std::string_view rest;
  Error damaged;  // what it throws for a field that is cut short or out of range

  std::uint64_t number(std::uint64_t most = unbounded) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const std::uint8_t byte = bytes_of(take(1))[0];
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80 && value <= most) return value;
      if (byte < 0x80) break;
    }
    throw Error(damaged);
  }
  std::string_view take(std::uint64_t size) {
    require(size <= rest.size());
    return std::exchange(rest, rest.substr(size)).substr(0, size);
  }
  std::string text() { return std::string(take(number())); }
  std::uint32_t word() { return narrow<std::uint32_t>(number(UINT32_MAX)); }
  timespec time() { return {static_cast<std::time_t>(number()), narrow<long>(number(999'999'999))}; }
  void require(bool holds) const {
    if (!holds) throw Error(damaged);
  }
};

}  // namespace aes_cluster
