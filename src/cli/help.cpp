#include "cli/help.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>
#include <vector>

#include "cli/option_table.hpp"

namespace aes_cluster {
namespace {

constexpr std::size_t page_columns = 79;
constexpr std::size_t command_columns = 11;
constexpr std::size_t option_columns = 26;

constexpr std::string_view program_page = R"(Usage: aes_cluster COMMAND [PATH] [OPTION...]
       aes_cluster COMMAND --help
       aes_cluster --version

Encrypts large files across the GPUs of a cluster. It also works on one machine
and without a GPU. Run it alone, or under srun or mpirun.

Commands:
{}
Examples:
  # Write big.bin.enc. The first encryption also creates your key: back it up.
  aes_cluster encrypt big.bin
  # Check the result before you delete the original.
  aes_cluster verify big.bin.enc --against big.bin
  # Get the original back.
  aes_cluster decrypt big.bin.enc -o restored.bin
  # Encrypt a folder on four nodes.
  srun --nodes=4 aes_cluster encrypt data
  # See the everyday options of a command; --help-all shows the others too.
  aes_cluster encrypt --help

Exit codes:
  0   done
  1   an I/O, GPU or MPI failure, or the output exists already
  2   a bad option, key file or configuration
  3   a wrong key or context, a missing envelope, or a damaged header
  4   the input is damaged, truncated, changed, or differs from the original
  75  stopped by a signal; --resume continues
)";

// Breaks `text` into lines that fit the page. Its first line starts at column `indent`, as the others do.
std::string wrapped(std::string_view text, std::size_t indent) {
  std::istringstream words{std::string(text)};
  std::string lines;
  std::size_t column = indent;
  for (std::string word; words >> word; column += word.size() + 1) {
    if (column > indent && column + word.size() > page_columns) {
      lines += '\n' + std::string(indent, ' ');
      column = indent;
    }
    lines += column > indent ? ' ' + word : word;
  }
  return lines + '\n';
}

// One line of a list: a term, and its meaning from column `indent` on. Two spaces or a line break part them.
std::string list_entry(std::string_view term, std::string_view meaning, std::size_t indent) {
  const std::string start = fmt::format("  {}", term);
  const bool fits = start.size() + 2 <= indent;
  return fmt::format("{}{:<{}}{}", fits ? "" : start + '\n', fits ? start : "", indent,
                     wrapped(meaning, indent));
}

// The options of one group follow each other.
std::string option_list(const std::vector<OptionSpec>& options) {
  std::string list;
  std::string_view group;
  for (const OptionSpec& spec : options) {
    if (spec.group != group) list += fmt::format("\n{}:\n", spec.group);
    group = spec.group;
    const std::string term = spec.is_switch() ? spec.names() : fmt::format("{} {}", spec.names(), spec.value);
    list += list_entry(term, spec.help, option_columns);
  }
  return list;
}

std::string page_of(const CommandSpec& command, const std::vector<OptionSpec>& shown) {
  std::string page = fmt::format("Usage: aes_cluster {}\n\n{}{}\nExamples:\n", command.usage,
                                 wrapped(command.description, 0), option_list(shown));
  std::istringstream examples{std::string(command.examples)};
  for (std::string line; std::getline(examples, line);) page += "  " + line + '\n';
  return page;
}

}  // namespace

std::string program_help() {
  std::string list;
  for (const CommandSpec& spec : command_table())
    list += list_entry(spec.name, spec.summary, command_columns);
  return fmt::format(program_page, list);
}

std::string command_help(Command command) {
  const CommandSpec& spec = spec_of(command);
  std::vector<OptionSpec> everyday;
  std::istringstream names{std::string(spec.everyday_options)};
  for (std::string name; names >> name;)
    everyday.emplace_back(*find_option(name, command)).group = "Everyday options";
  return fmt::format("{}\naes_cluster {} --help-all shows every option.\n", page_of(spec, everyday),
                     spec.name);
}

std::string full_help(Command command) {
  std::vector<OptionSpec> own;
  std::ranges::copy_if(option_table(), std::back_inserter(own),
                       [&](const OptionSpec& spec) { return spec.serves(command); });
  return page_of(spec_of(command), own);
}

std::string full_help() {
  std::string pages = program_help();
  for (const CommandSpec& spec : command_table()) pages.append("\n").append(full_help(spec.command));
  return pages;
}

}  // namespace aes_cluster
