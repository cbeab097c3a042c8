#include "cli/launcher_leaks.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "core/host.hpp"
#include "keys/key_file.hpp"

namespace aes_cluster {
namespace {

// The first of these options that names standard input, or null.
const char* option_on_standard_input(const Arguments& arguments, OptionNames names) {
  for (const char* name : names) {
    const auto given = arguments.values.find(name);
    if (given != arguments.values.end() && std::ranges::any_of(given->second.texts, is_standard_input))
      return name;
  }
  return nullptr;
}

const char* data_option(const Arguments& arguments) {
  return option_on_standard_input(arguments, {"input", "against"});
}

const char* secret_option(const Arguments& arguments) {
  if (!arguments.has("key-file") && is_standard_input(environment_key_path().value_or(""))) return "key-file";
  if (!arguments.has("identity") && is_standard_input(environment_identity_path().value_or("")))
    return "identity";
  return option_on_standard_input(
      arguments, {"key-file", "new-key-file", "identity", "config", "files-from", "exclude-from"});
}

// A task that gets no copy has /dev/null. One that is a script may have given this process a pipe of its own.
bool is_copy_from_srun(const FileStatus& input) {
  const char* const task = std::getenv("SLURM_TASK_PID");
  if (task == nullptr || !S_ISFIFO(input.st_mode)) return false;
  const auto of_task = status_if_reachable(fmt::format("/proc/{}/fd/0", task));
  return of_task && same_file(input, *of_task);
}

// On a node other than rank 0's.
void check_standard_input(const Arguments& arguments, bool by_srun) {
  const FileStatus input = File::duplicate(STDIN_FILENO, "standard input").status();
  const char* const data = data_option(arguments);
  if (by_srun && is_copy_from_srun(input)) {
    const char* const secret = secret_option(arguments);
    if (secret == nullptr && lower_case(arguments.text("io")) == "scatter") return;
    std::string hint =
        "run srun --input=0 from a batch script, which keeps it on rank 0's node; or name a file";
    if (secret != nullptr) hint += ". If that was a key, and someone may have listened, replace it";
    arguments.refuse(secret != nullptr ? secret : data,
                     "srun has sent its standard input to every node, unencrypted", hint);
  }
  if (data != nullptr && !S_ISCHR(input.st_mode)) {
    arguments.refuse(data,
                     fmt::format("{} has a standard input of its own, which would be left out", host_name()),
                     "run a separate job on each node");
  }
}

void warn_of_contexts(const Arguments& arguments, Console& console) {
  for (const std::string name : {"context", "new-context"}) {
    if (arguments.text(name).empty() || arguments.origin(name) != "--" + name) continue;
    console.warn(
        fmt::format("warning: the launcher has sent --{} to every node with the command line, "
                    "unencrypted; if it is a secret, put it in a --config file",
                    name));
  }
}

}  // namespace

bool reads_standard_input(const Arguments& arguments) {
  return data_option(arguments) != nullptr || secret_option(arguments) != nullptr;
}

void check_launcher_leaks(const Arguments& arguments, const Launch& launch, Team& team, Console& console) {
  if (team.communicator().hosts() == 1) return;
  team.together([&] {
    if (team.communicator().first_rank_on_host() != 0 && reads_standard_input(arguments))
      check_standard_input(arguments, launch.launcher == Launch::Launcher::slurm);
  });
  warn_of_contexts(arguments, console);
}

void check_leaks_of_separate_tasks(const Arguments& arguments, const Launch& launch, Console& console) {
  if (launch.size == 1) return;
  if (const char* const secret = secret_option(arguments)) {
    arguments.refuse(secret,
                     "cannot come from standard input, since any of the tasks may be the one that mounts",
                     "name a file that each node can read. By default srun sends its standard input to every "
                     "node, unencrypted; if it has sent a key, and someone may have listened, replace that");
  }
  if (launch.rank == 0 && !launch.on_one_node) warn_of_contexts(arguments, console);
}

}  // namespace aes_cluster
