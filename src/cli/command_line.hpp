#pragma once

#include <variant>

#include "cli/arguments.hpp"

namespace aes_cluster {

// Returns the arguments, or else the text to print for --help or --version. `words` is the command line
// without the program's name.
std::variant<Arguments, std::string> parse_command_line(const std::vector<std::string>& words);

}  // namespace aes_cluster
