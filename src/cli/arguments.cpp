#include "cli/arguments.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "core/units.hpp"

namespace aes_cluster {
namespace {

constexpr double most_seconds = 1e9;

template <class Number>
std::optional<Number> number_in(std::string_view text) {
  Number number{};
  const auto [rest, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
  return fault == std::errc() && rest == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::string quoted_excerpt(std::string_view text) {
  constexpr std::size_t most_bytes = 60;
  return fmt::format("'{}{}'", text.substr(0, most_bytes), text.size() > most_bytes ? "..." : "");
}

std::string Arguments::origin(std::string_view name) const {
  const auto found = values.find(name);
  return found == values.end() ? fmt::format("--{}", name) : found->second.origin;
}

std::string Arguments::text(std::string_view name) const {
  const auto found = values.find(name);
  return found == values.end() ? "" : found->second.texts.back();
}

Path Arguments::path(std::string_view name) const {
  if (has(name) && text(name).empty())
    refuse(name, "the path is empty", "name a file; is a shell variable unset?");
  return text(name);
}

std::vector<std::string> Arguments::texts(std::string_view name) const {
  const auto found = values.find(name);
  if (found == values.end()) return {};
  if (std::ranges::count(found->second.texts, "") != 0)
    refuse(name, "is empty", "is a shell variable unset?");
  return found->second.texts;
}

std::vector<Path> Arguments::paths(std::string_view name) const {
  const std::vector<std::string> all = texts(name);
  return {all.begin(), all.end()};
}

std::uint64_t Arguments::size(std::string_view name) const {
  if (!has(name)) return 0;
  const std::uint64_t bytes = parse_size(text(name), origin(name));
  if (bytes == 0) refuse(name, "must be more than 0", "write a size such as 16M");
  return bytes;
}

unsigned Arguments::count(std::string_view name, unsigned most) const {
  if (!has(name)) return 0;
  const unsigned number = number_in<unsigned>(text(name)).value_or(0);
  if (number < 1 || number > most) {
    refuse(name, fmt::format("{} is not a whole number from 1 to {}", quoted_excerpt(text(name)), most),
           "write a number in that range, in digits alone");
  }
  return number;
}

double Arguments::seconds(std::string_view name, double otherwise) const {
  if (!has(name)) return otherwise;
  const double number = number_in<double>(text(name)).value_or(0);
  if (number > 0 && number <= most_seconds) return number;
  refuse(name,
         fmt::format("{} is not a number of seconds above 0 and up to {:.0f}", quoted_excerpt(text(name)),
                     most_seconds),
         "write a number without a unit, such as 30 or 0.5");
}

std::size_t Arguments::choice(std::string_view name, std::span<const std::string_view> names) const {
  if (!has(name)) return 0;
  const auto found = std::ranges::find(names, lower_case(text(name)));
  if (found == names.end()) {
    refuse(name, quoted_excerpt(text(name)) + " is unknown",
           fmt::format("choose one of: {}", fmt::join(names, ", ")));
  }
  return static_cast<std::size_t>(found - names.begin());
}

void Arguments::refuse(std::string_view name, std::string_view cause, std::string hint) const {
  aes_cluster::refuse(origin(name), cause, std::move(hint));
}

void Arguments::refuse_any(OptionNames names, std::string_view cause, const char* hint) const {
  for (const char* name : names) {
    if (has(name)) refuse(name, cause, hint);
  }
}

void Arguments::refuse_together(std::string_view one, OptionNames others, const char* hint) const {
  for (const char* other : others) {
    if (has(one) && has(other)) refuse(one, fmt::format("cannot go with --{}", other), hint);
  }
}

void refuse(std::string_view subject, std::string_view cause, std::string hint) {
  throw Error(ExitCode::usage, fmt::format("{}: {}", subject, cause), std::move(hint));
}

}  // namespace aes_cluster
