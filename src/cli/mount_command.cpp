#include "cli/commands.hpp"
#include "cli/config.hpp"
#include "cli/key_options.hpp"
#include "cli/launcher_leaks.hpp"
#include "cli/passed_descriptors.hpp"
#include "cli/process.hpp"
#include "mount/mount.hpp"

namespace aes_cluster {

int mount_command(Arguments arguments, const Launch& launch, Console& console) {
  occupy_standard_descriptors();
  PassedDescriptors(launch.by_launcher()).check(arguments);
  if (arguments.has("config"))
    apply_config(read_config(arguments.path("config")), arguments.text("config"), arguments);
  check_leaks_of_separate_tasks(arguments, launch, console);
  for (const std::string name : {"input", "at"}) {
    if (!arguments.has(name))
      throw Error(ExitCode::usage, "no --" + name, "aes_cluster mount --help shows how to use this command");
  }
  console.set_quiet(arguments.has("quiet"));
  return mount_and_run({.input = arguments.path("input"),
                        .at = arguments.path("at"),
                        .keys = keys_for_reading(arguments),
                        .command = arguments.users_command,
                        .secure_process = secure_process},
                       console);
}

}  // namespace aes_cluster
