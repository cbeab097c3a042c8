#pragma once

#include <string>

#include "cli/command_table.hpp"

namespace aes_cluster {

// packaging/man_page.cmake and packaging/completion.bash read these texts, and depend on their layout.

// What `aes_cluster --help` prints.
std::string program_help();

// What `aes_cluster COMMAND --help` prints: the everyday options, in at most 60 lines.
std::string command_help(Command command);

// What --help-all prints, for one command or for all.
std::string full_help(Command command);
std::string full_help();

}  // namespace aes_cluster
