#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/option_table.hpp"
#include "core/error.hpp"
#include "io/file.hpp"

namespace aes_cluster {

using OptionNames = std::initializer_list<const char*>;

// The command and the options that the user gave, on the command line or in a configuration. The values are
// kept as text. Each function that converts one throws a usage error if the value has the wrong form.
struct Arguments {
  struct Value {
    std::vector<std::string> texts;  // one for each time that the option was given, and so at least one
    std::string origin;              // what errors call the option: "--threads", or "run.yaml: threads"
  };

  Command command = Command::encrypt;
  std::map<std::string, Value, std::less<>> values;  // a switch is here only when it is on
  std::vector<std::string> users_command{};          // for mount: the words after "--"

  [[nodiscard]] bool has(std::string_view name) const { return values.contains(name); }
  [[nodiscard]] std::string text(std::string_view name) const;
  // The path is empty, and the size or count is 0, only when the option is absent.
  [[nodiscard]] Path path(std::string_view name) const;
  [[nodiscard]] std::uint64_t size(std::string_view name) const;
  [[nodiscard]] unsigned count(std::string_view name, unsigned most) const;
  [[nodiscard]] double seconds(std::string_view name, double otherwise) const;

  // For an option that may be repeated.
  [[nodiscard]] std::vector<std::string> texts(std::string_view name) const;
  [[nodiscard]] std::vector<Path> paths(std::string_view name) const;

  // The index of the value among `names`, whatever its letter case; 0 when the option is absent.
  [[nodiscard]] std::size_t choice(std::string_view name, std::span<const std::string_view> names) const;
  template <class Enum>
  [[nodiscard]] Enum choice(std::string_view name) const {
    return static_cast<Enum>(choice(name, names_of(Enum{})));
  }

  // What errors call the option. One that was not given is called "--NAME".
  [[nodiscard]] std::string origin(std::string_view name) const;
  // Throws the usage error "ORIGIN: CAUSE". The option need not have been given.
  [[noreturn]] void refuse(std::string_view name, std::string_view cause, std::string hint) const;
  // The same for the first of these options that was given, if any was.
  void refuse_any(OptionNames names, std::string_view cause, const char* hint) const;
  // The same for `one`, if it was given with any of the others.
  void refuse_together(std::string_view one, OptionNames others, const char* hint) const;
};

// Throws the usage error "SUBJECT: CAUSE", where the subject is no file.
[[noreturn]] void refuse(std::string_view subject, std::string_view cause, std::string hint);

std::string lower_case(std::string_view text);

// The user's text in quotes, for a message. Long text is cut short, so that the message stays readable.
std::string quoted_excerpt(std::string_view text);

}  // namespace aes_cluster
