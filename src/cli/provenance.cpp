#include "cli/provenance.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <cstdlib>
#include <locale>

#include "cli/command_table.hpp"
#include "core/trace.hpp"

namespace aes_cluster {
namespace {

// A context may be a secret. The name of a key file may be one too, when a key is typed in its place.
constexpr std::array<std::string_view, 8> hidden_options{
    "context", "new-context", "iv", "key-file", "new-key-file", "identity", "recipient", "recipients-file"};

// Each attribute, and the variable that Slurm gives it in.
constexpr std::array<std::array<const char*, 2>, 4> slurm_variables{
    {{"slurm_cluster", "SLURM_CLUSTER_NAME"},
     {"slurm_partition", "SLURM_JOB_PARTITION"},
     {"slurm_job_id", "SLURM_JOB_ID"},
     {"slurm_step_id", "SLURM_STEP_ID"}}};

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char letter) {
    return std::isalnum(letter, std::locale::classic()) ||
           std::string_view("-_./:=+@%,").find(letter) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return word + "'";
}

std::string utc_time_of(std::uint64_t ns) {
  using namespace std::chrono;
  const auto time = floor<milliseconds>(system_clock::now() - nanoseconds(now_ns() - ns));
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(system_clock::to_time_t(time)),
                     time.time_since_epoch().count() % 1000);
}

// The command and its options, those of a configuration too, as a shell would take them. The values that are
// secret, or that tell of keys, are replaced by HIDDEN.
std::string command_line_of(const Arguments& arguments) {
  std::string line = "aes_cluster " + name_of(arguments.command);
  for (const auto& [name, value] : arguments.values) {
    if (name == "config") continue;  // its options are among the others
    const OptionSpec& option = *find_option(name, arguments.command);
    const bool is_hidden = std::ranges::count(hidden_options, name) != 0;
    for (const std::string& text :
         option.repeats ? arguments.texts(name) : std::vector{arguments.text(name)}) {
      line.append(" --").append(name);
      if (!option.is_switch()) line.append(" ").append(is_hidden ? "HIDDEN" : shell_word(text));
    }
  }
  return line;
}

}  // namespace

Attributes provenance_of(const Arguments& arguments, std::uint64_t start_ns) {
  Attributes attributes{{"start_time", utc_time_of(start_ns)}, {"command_line", command_line_of(arguments)}};
  for (const auto& [name, variable] : slurm_variables) {
    const char* const value = std::getenv(variable);
    attributes[name] = value != nullptr ? value : "";
  }
  return attributes;
}

}  // namespace aes_cluster
