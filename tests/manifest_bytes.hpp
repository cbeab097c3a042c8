#pragma once

// The fields of a manifest, for those that no aes_cluster would write.

#include <unistd.h>

#include <cstdint>
#include <string>

namespace aes_cluster::test {

inline std::string number(std::uint64_t value) {
  const std::string low(1, static_cast<char>(value < 0x80 ? value : value | 0x80));
  return value < 0x80 ? low : low + number(value >> 7);
}

inline std::string text(const std::string& bytes) { return number(bytes.size()) + bytes; }

enum Kind : std::uint8_t { folder, file, symbolic_link, hard_link = 4, device = 7 };

// As docs/formats.md lays it out.
inline std::string entry(const std::string& name, Kind kind, const std::string& data = "",
                         std::uint64_t size = 0, unsigned mode = 0755) {
  return number(name.size()) + name + number(kind) + number(mode) + number(getuid()) + number(getgid()) +
         number(size) + std::string(4, '\0') + number(data.size()) + data + number(0);
}

}  // namespace aes_cluster::test
