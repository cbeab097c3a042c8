#pragma once

#include <string>

#include "cli/command_table.hpp"

namespace aes_cluster {

// packaging/man_page.cmake and packaging/completion.bash read these texts, and depend on their layout.

// What `aes_cluster --help` prints.
std::string program_help();

// What `aes_cluster COMMAND --help` prints.
std::string command_help(Command command);

}  // namespace aes_cluster
