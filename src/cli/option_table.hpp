#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "cli/command_table.hpp"

namespace aes_cluster {

// One option, written --NAME on the command line and NAME in a configuration. An option that means different
// things to different commands has one row for each meaning, and no two of those rows share a command.
struct OptionSpec {
  std::string_view group;  // its heading in COMMAND --help-all
  std::string_view name;
  std::string_view value;  // what the help calls its value; empty for a switch, which takes none
  unsigned commands;       // a bit for each Command that this row applies to
  std::string_view help;
  bool repeats = false;  // it may be given several times, and every value counts

  // "-i, --input", or "--force".
  [[nodiscard]] std::string names() const {
    const std::string long_name = std::string("--").append(name);
    return name == "input" ? "-i, " + long_name : name == "output" ? "-o, " + long_name : long_name;
  }
  [[nodiscard]] bool is_switch() const { return value.empty(); }
  [[nodiscard]] bool is_path() const { return value == "PATH" || value == "FILE"; }
  [[nodiscard]] bool is_list() const { return value.ends_with(",..."); }
  [[nodiscard]] bool serves(Command command) const {
    return (commands >> static_cast<unsigned>(command) & 1U) != 0;
  }
};

// In the order in which the help shows them.
std::span<const OptionSpec> option_table();

// The option's first row, or null if no command has such an option.
const OptionSpec* find_option(std::string_view name);
// The option's row for this command, or null if the command does not take it.
const OptionSpec* find_option(std::string_view name, Command command);

}  // namespace aes_cluster
