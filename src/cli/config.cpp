#include "cli/config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "cli/yaml_map.hpp"

namespace aes_cluster {
namespace {

constexpr std::size_t most_config_bytes = 1 * mib;

// The usual mistakes are "fragment_size" and "--fragment-size" for "fragment-size".
std::string hint_for_unknown_key(std::string key, Command command) {
  std::ranges::replace(key, '_', '-');
  key.erase(0, key.find_first_not_of('-'));
  if (key == "config") return "remove that line: one configuration cannot include another";
  if (find_option(key) != nullptr) return fmt::format("write '{}'", key);
  return fmt::format("the keys are the options that aes_cluster {} --help-all lists, without the leading --",
                     name_of(command));
}

// The option that `key` names: its row for `command` if there is one, and otherwise another command's.
const OptionSpec& option_for(const YAML::Node& key, Command command, const std::string& file) {
  const std::string place = fmt::format("{}: line {}", file, key.Mark().line + 1);
  if (!key.IsScalar())
    refuse(place, "a key is missing, or is not a word", "start the line with an option's name");
  const std::string name = lower_case(key.Scalar());
  if (find_option(name) == nullptr || name == "config")
    refuse(place, "unknown key " + quoted_excerpt(key.Scalar()), hint_for_unknown_key(name, command));
  const OptionSpec* const own = find_option(name, command);
  return own != nullptr ? *own : *find_option(name);
}

std::string hint_for_several_values(const OptionSpec& spec) {
  if (spec.is_switch()) return "write true or false";
  if (spec.is_list()) return "write the items on one line, with commas between them and no brackets";
  if (spec.is_path() || spec.value == "TEXT") return "write one value, in quotes if it starts with [ or {";
  return "write one value, without brackets";
}

// Returns nothing for a switch that is off.
std::optional<std::string> value_of(const OptionSpec& spec, const YAML::Node& value,
                                    const std::string& origin) {
  if (value.IsNull())
    refuse(origin, "has no value", "give one, in quotes if it is null or ~, or starts with # or &");
  if (!value.IsScalar())
    refuse(origin, value.IsMap() ? "cannot be a YAML map" : "cannot be a YAML list",
           hint_for_several_values(spec));
  std::string text = value.Scalar();
  // YAML takes a word that starts with ! for a tag.
  if (spec.value == "PATTERN" && value.Tag().starts_with('!') && value.Tag() != "!")
    refuse(origin, "has a pattern that starts with ! and is not in quotes", "put it in quotes");
  if (text.find('\0') != std::string::npos) refuse(origin, "holds a NUL character", "remove it");
  if (spec.is_switch()) {
    bool on = false;
    if (!YAML::convert<bool>::decode(value, on))
      refuse(origin, quoted_excerpt(text) + " is neither true nor false", "write true or false");
    return on ? std::optional(text) : std::nullopt;
  }
  // On the command line the shell expands "~/". Here nothing else would.
  const char* const home = std::getenv("HOME");
  if (spec.is_path() && text.starts_with("~/") && home != nullptr) text.replace(0, 1, home);
  return text;
}

// An option that may be repeated takes a YAML list. It is empty for a switch that is off.
std::vector<std::string> values_of(const OptionSpec& spec, const YAML::Node& value,
                                   const std::string& origin) {
  std::vector<YAML::Node> items{value};
  if (spec.repeats && value.IsSequence()) {
    if (value.size() == 0) refuse(origin, "is an empty list", "give a value, or remove the line");
    items.clear();
    for (const YAML::Node& item : value) items.push_back(item);
  }
  std::vector<std::string> values;
  for (const YAML::Node& item : items) {
    if (const auto text = value_of(spec, item, origin)) values.push_back(*text);
  }
  return values;
}

// Whether the command line gives this option, or one that cannot go with it.
bool is_overruled(std::string_view name, const Arguments& command_line) {
  constexpr std::array<std::array<std::string_view, 2>, 8> opposites{{{"timings", "no-timings"},
                                                                      {"resume", "no-sync"},
                                                                      {"verify", "no-sync"},
                                                                      {"passphrase", "recipient"},
                                                                      {"passphrase", "recipients-file"},
                                                                      {"new-key-file", "recipient"},
                                                                      {"new-key-file", "recipients-file"},
                                                                      {"new-key-file", "passphrase"}}};
  return command_line.has(name) || std::ranges::any_of(opposites, [&](const auto& pair) {
           return (name == pair[0] && command_line.has(pair[1])) ||
                  (name == pair[1] && command_line.has(pair[0]));
         });
}

}  // namespace

std::string read_config(const Path& path) {
  std::vector<std::uint8_t> buffer(most_config_bytes + 1);
  return std::string(text_of(read_small_file(path, buffer, "a configuration", ExitCode::usage)));
}

void apply_config(const std::string& yaml, const std::string& name, Arguments& arguments) {
  const Arguments command_line = arguments;
  std::set<std::string_view> seen;
  for (const auto& entry : load_yaml_map(yaml, name)) {
    const OptionSpec& spec = option_for(entry.first, arguments.command, name);
    const std::string origin = fmt::format("{}: {}", name, spec.name);
    if (!seen.insert(spec.name).second) refuse(origin, "given twice", "give it once");
    const std::vector<std::string> values = values_of(spec, entry.second, origin);
    if (values.empty() || !spec.serves(arguments.command)) continue;
    if (!is_overruled(spec.name, command_line)) {
      arguments.values[std::string(spec.name)] = {values, origin};
    } else if (spec.name.starts_with("exclude")) {
      // One more pattern on the command line must not let in what the configuration keeps out.
      std::vector<std::string>& all = arguments.values[std::string(spec.name)].texts;
      all.insert(all.begin(), values.begin(), values.end());
    } else if (spec.name.starts_with("recipient")) {
      // It may name an escrow key, whose absence nobody would notice until it was needed.
      refuse(origin, "the command line would replace these recipients", "name all of them in one place");
    }
  }
}

}  // namespace aes_cluster
