#include "cli/command_line.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>

#include "cli/help.hpp"

namespace aes_cluster {
namespace {

std::string see_help(Command command) {
  return fmt::format("aes_cluster {} --help-all lists the options", name_of(command));
}

// Whether the word is "--name" or "--name=value", for an option of any command.
bool is_option(std::string_view word) {
  return word.starts_with("--") && find_option(word.substr(2, word.find('=') - 2)) != nullptr;
}

bool is_short_option(std::string_view word) { return word == "-i" || word == "-o"; }

// Whether it is "[[...]]" with every character doubled.
bool looks_escaped(std::string_view value) {
  for (std::size_t i = 0; i + 1 < value.size(); i += 2) {
    if (value[i] != value[i + 1]) return false;
  }
  return value.starts_with("[[") && value.ends_with("]]") && value.size() % 2 == 0;
}

// CLI11 reads "--context=$UNSET decrypt" as "--context decrypt" and, in version 2.7, "[[aa]]" as "[a]". Its
// result keeps no trace of either.
void refuse_what_is_misread(const std::vector<std::string>& words) {
  for (const std::string_view word : words) {
    const std::string_view value = is_option(word) ? word.substr(word.find('=') + 1) : word;
    if (is_option(word) && value.empty())
      refuse(word, "the value is empty", "is a shell variable unset? For no context, write --context ''");
    if (looks_escaped(value))
      refuse(word, "the command line cannot carry this value unchanged", "give it in a --config file");
  }
}

// The names of all commands, or of those that take `option`.
std::vector<std::string> command_names(std::string_view option = {}) {
  std::vector<std::string> names;
  for (const CommandSpec& spec : command_table()) {
    if (option.empty() || find_option(option, spec.command) != nullptr) names.emplace_back(spec.name);
  }
  return names;
}

// The command is a positional argument and not a subcommand of CLI11's, because it is optional and options
// may stand before it. So the parser knows the options of all commands, and `collect` checks whose they are.
void declare_words(CLI::App& parser) {
  parser.set_help_flag();
  parser.allow_extras()->validate_positionals();
  parser.add_option("command")->check(CLI::IsMember(command_names()));
  parser.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  parser.add_flag("-h,--help");
  parser.add_flag("--help-all");
  parser.add_flag("--version");
  for (const OptionSpec& spec : option_table()) {
    if (&spec != find_option(spec.name)) continue;
    const std::string option = spec.names();
    spec.is_switch() ? parser.add_flag(option) : parser.add_option(option)->type_name("value");
  }
}

// What to do about a word that is neither an option, nor the value of one, nor the command, nor the input.
std::string hint_for_stray_word(const CLI::App& parser, const std::string& word, Command command,
                                bool has_input) {
  if (command == Command::mount && has_input && parser.count("--at") != 0)
    return "if it is a command to run, write -- before it";
  if (find_command(word) != nullptr) return "give only one command";
  // To age, "decrypt -i KEY FILE" names an identity.
  if (command == Command::decrypt && parser.count("--input") != 0 && word.ends_with(".enc"))
    return "a job takes one input, and -i is short for --input; an identity needs --identity";
  if (has_input && parser.count("--unpack") != 0)
    return "if it is a file to take out, list it in --files-from; if it is the output, write --output before "
           "it";
  const std::string commands = parser.count("command") != 0
                                   ? ""
                                   : fmt::format("; the commands are {}", fmt::join(command_names(), ", "));
  if (!has_input && find_option("input", command) != nullptr)
    return fmt::format("if it is the input, write encrypt or --input before it{}", commands);
  for (const std::string name : {"output", "at", "against"}) {
    if (find_option(name, command) != nullptr && parser.count("--" + name) == 0) {
      return fmt::format("if it is the {}, write --{} before it{}{}",
                         name == "at"        ? "folder to mount at"
                         : name == "against" ? "original"
                                             : name,
                         name, has_input ? "; a job takes one input, in quotes if its name has spaces" : "",
                         commands);
    }
  }
  return fmt::format("leave it out, or use quotes if it is part of a value with spaces; {}",
                     see_help(command));
}

// Returns the word that stands for --input, if there is one, and refuses any other that is left over. Without
// a command there is none, or a mistyped command would be encrypted.
std::optional<std::string> bare_path(const CLI::App& parser, Command command) {
  const bool takes_path = parser.count("command") != 0 && find_option("input", command) != nullptr;
  bool has_input = parser.count("--input") != 0;
  std::optional<std::string> path;
  const std::vector<std::string> leftovers = parser.remaining();
  const auto dashes = takes_path && !has_input ? std::ranges::find(leftovers, "--") : leftovers.end();
  for (auto word = leftovers.begin(); word != leftovers.end(); ++word) {
    if (word == dashes) continue;
    if (word < dashes && word->starts_with("-") && *word != "-")
      refuse(*word, "unknown option", see_help(command));
    if (!takes_path || has_input)
      refuse(*word, "unexpected word", hint_for_stray_word(parser, *word, command, has_input));
    path = *word;
    has_input = true;
  }
  return path;
}

// CLI11 reads "-output" as "-o utput", and "-o=name" as "-o =name".
void refuse_attached_values(const CLI::App& parser, const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    const std::string option = word.substr(0, 2);
    if (word.size() > 2 && is_short_option(option) &&
        std::ranges::count(parser.get_option(option)->results(), word.substr(2)) != 0)
      refuse(word, "unknown option",
             fmt::format("a long option has two dashes, and {} needs a space before its value", option));
  }
}

void check_values(const OptionSpec& spec, const std::vector<std::string>& given) {
  const std::string option = fmt::format("--{}", spec.name);
  for (const std::string& value : given) {
    if (spec.is_switch() && value != "true")
      refuse(option, "takes no value", fmt::format("write {} alone to turn it on, or leave it out", option));
    // Otherwise "--output $UNSET --force" would write a file named "--force".
    if (is_option(value) || (spec.is_path() && is_short_option(value))) {
      refuse(option, "has no value before " + value,
             "is a shell variable unset? If that is the value, give it in a --config file");
    }
    if (!spec.repeats && value != given.front())
      refuse(option, "given twice, with different values", "give it once");
  }
}

Arguments collect(const CLI::App& parser, Command command) {
  Arguments arguments{command, {}};
  for (const CLI::Option* const option : parser.parse_order()) {
    if (option->get_lnames().empty()) continue;  // the command
    const std::string& name = option->get_lnames().front();
    const OptionSpec* const spec = find_option(name, command);
    if (spec == nullptr && command == Command::mount && name == "output")
      arguments.refuse(name, "not an option of mount", "name the folder with --at");
    if (spec == nullptr) {
      arguments.refuse(name, "not an option of " + name_of(command),
                       fmt::format("leave it out, or use a command that takes it: {}",
                                   fmt::join(command_names(name), ", ")));
    }
    const std::vector<std::string>& given = option->results();
    check_values(*spec, given);
    arguments.values[name] = {given, "--" + name};
  }
  return arguments;
}

std::variant<Arguments, std::string> parse_own_words(std::vector<std::string> words) {
  if (!words.empty() && words.front() == "help") words.front() = "--help";
  refuse_what_is_misread(words);
  CLI::App parser;
  declare_words(parser);
  try {
    parser.parse(std::vector(words.rbegin(), words.rend()));  // CLI11 takes them in reverse order
  } catch (const CLI::ParseError& error) {
    throw Error(ExitCode::usage, error.what(), "aes_cluster --help shows how to use this program");
  }
  const bool has_command = parser.count("command") != 0;
  const Command command =
      has_command ? find_command(parser.get_option("command")->results().front())->command : Command::encrypt;
  refuse_attached_values(parser, words);
  const std::optional<std::string> path = bare_path(parser, command);
  if (parser.count("--help-all") != 0) return has_command ? full_help(command) : full_help();
  if (parser.count("--help") != 0) return has_command ? command_help(command) : program_help();
  if (parser.count("--version") != 0) return "aes_cluster " AES_CLUSTER_VERSION "\n";
  Arguments arguments = collect(parser, command);
  if (path) arguments.values["input"] = {{*path}, "the input"};
  return arguments;
}

}  // namespace

std::variant<Arguments, std::string> parse_command_line(const std::vector<std::string>& words) {
  const auto dashes = std::ranges::find(words, "--");
  if (dashes == words.end() || std::find(words.begin(), dashes, name_of(Command::mount)) == dashes)
    return parse_own_words(words);
  auto parsed = parse_own_words({words.begin(), dashes});
  auto* const arguments = std::get_if<Arguments>(&parsed);
  if (arguments == nullptr) return parsed;
  if (arguments->command != Command::mount) return parse_own_words(words);  // that word was a value
  arguments->users_command.assign(dashes + 1, words.end());
  if (arguments->users_command.empty())
    refuse("--", "no command follows", "is a shell variable unset? To mount until Ctrl-C, leave it out");
  return parsed;
}

}  // namespace aes_cluster
