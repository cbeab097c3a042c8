#include "cli/commands.hpp"

#include <fmt/core.h>

#include "cli/job_options.hpp"
#include "run/job.hpp"
#include "run/keys.hpp"

namespace aes_cluster {

void job_command(const Invocation& call) {
  Options options;
  double timeout = 0;
  call.team.together([&] {
    options = job_options(call.arguments, call.by_launcher);
    timeout = call.arguments.seconds("link-timeout", default_link_timeout_seconds);
  });
  options.log_mode = call.log_mode;
  call.team.communicator().set_timeout(timeout);
  run_job({options, call.team, call.console, Gpus()});
}

void keygen_command(const Invocation& call) {
  call.team.lead([&] {
    constexpr std::array<std::string_view, 3> sizes{"256", "192", "128"};
    const std::size_t bits = 256 - 64 * call.arguments.choice("bits", sizes);
    const Path path = key_path(call.arguments.path("output"));
    if (is_standard(path)) call.arguments.refuse("output", "a key is never printed", "name a file");
    if (create_and_announce_key(path, bits, call.console)) return;
    throw Error(ExitCode::failure, fmt::format("{}: already exists", path.native()),
                "choose another --output; nothing overwrites a key, not even --force");
  });
}

}  // namespace aes_cluster
