#pragma once

#include <span>
#include <string>
#include <string_view>

namespace aes_cluster {

struct Invocation;

// In the order of the rows in command_table.cpp.
enum class Command {
  encrypt,
  decrypt,
  verify,
  list,
  mount,
  keygen,
  inspect,
  rewrap,
  rekey,
  bench,
  tune,
  info
};

// All that the parser and the help know about a command. option_table.cpp says which options it takes.
struct CommandSpec {
  Command command;
  std::string_view name;
  void (*run)(const Invocation&);     // null for mount, whose tasks are no team
  std::string_view summary;           // its line in the list of commands
  std::string_view usage;             // what follows "aes_cluster"
  std::string_view description;       // one paragraph
  std::string_view everyday_options;  // the names of those that --help shows, with spaces between them
  std::string_view examples;  // one command line on each line, with a comment above it where that helps
};

std::span<const CommandSpec> command_table();
const CommandSpec& spec_of(Command command);
const CommandSpec* find_command(std::string_view name);

inline std::string name_of(Command command) { return std::string(spec_of(command).name); }

}  // namespace aes_cluster
