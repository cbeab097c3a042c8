#include "core/units.hpp"

#include <fmt/core.h>

#include <array>
#include <cctype>
#include <charconv>
#include <optional>

#include "core/error.hpp"

namespace aes_cluster {
namespace {

std::optional<unsigned> shift_of(std::string_view suffix) {
  std::string name;
  for (const char letter : suffix) {
    if (letter != ' ') name += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  if (name.empty() || name == "b") return 0;
  const std::size_t power = std::string_view("kmgtp").find(name[0]);
  const std::string rest = name.substr(1);
  if (power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib")) return std::nullopt;
  return 10 * static_cast<unsigned>(power + 1);
}

}  // namespace

std::uint64_t parse_size(std::string_view text, std::string_view option) {
  const std::string_view trimmed = text.substr(std::min(text.size(), text.find_first_not_of(' ')));
  const char* const end = trimmed.data() + trimmed.size();
  std::uint64_t number = 0;
  const auto [rest, fault] = std::from_chars(trimmed.data(), end, number);
  const auto shift = shift_of({rest, end});
  if (fault == std::errc::invalid_argument || !shift) {
    throw Error(ExitCode::usage, fmt::format("{}: '{}' is not a size", option, text),
                "write a whole number, alone or with K, M, G or T (powers of 1024), such as 16M");
  }
  if (fault != std::errc() || number >> (63 - *shift) != 0) {
    throw Error(ExitCode::usage, fmt::format("{}: '{}' is too large", option, text),
                "sizes end below 2^63 bytes");
  }
  return number << *shift;
}

Range parse_range(std::string_view text, std::string_view option) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) {
    throw Error(ExitCode::usage, fmt::format("{}: '{}' is not a range", option, text),
                "write START:LENGTH, such as 4G:16M");
  }
  const std::uint64_t start = parse_size(text.substr(0, colon), option);
  return {start, start + parse_size(text.substr(colon + 1), option)};
}

std::string show_size(std::uint64_t bytes) {
  constexpr std::array names{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double value = static_cast<double>(bytes) / 1024;
  std::size_t power = 0;
  for (; value >= 1024; ++power) value /= 1024;
  return fmt::format("{:.2f} {}", value, names.at(power));
}

std::string show_rate(std::uint64_t bytes, double seconds) {
  const double rate = seconds > 0 ? static_cast<double>(bytes) / seconds : 0;
  return rate >= 1e9 ? fmt::format("{:.2f} GB/s", rate / 1e9) : fmt::format("{:.2f} MB/s", rate / 1e6);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace aes_cluster
