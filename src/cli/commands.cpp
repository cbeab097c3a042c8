#include "cli/commands.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "cli/job_options.hpp"
#include "cli/key_options.hpp"
#include "cli/per_node.hpp"
#include "cli/summary.hpp"
#include "core/text.hpp"
#include "envelope/rewrap.hpp"
#include "job/kinds.hpp"
#include "job/other_nodes.hpp"
#include "keys/key_source.hpp"

namespace aes_cluster {
namespace {

// Parts are rekeyed into parts of the same size, whose folder may be named in full.
void keep_in_parts(const Invocation& call, JobSpec& spec) {
  OutputSpec& output = spec.output;
  if (!output.has_name()) return;
  call.team.lead([&] {
    if (output.split_bytes == 0) output.split_bytes = split_bytes_of(spec.input.path);
  });
  call.team.share(output.split_bytes);
  if (output.split_bytes != 0 && output.path.extension() == ".parts") output.path.replace_extension();
}

// On rank 0, for --output -.
void check_standard_output(const JobSpec& spec, const Launch& launch, Console& console) {
  const char* const name = "standard output";
  if (writes_ciphertext(spec.operation) && isatty(STDOUT_FILENO) != 0) {
    throw launch.by_launcher()
        ? Error(ErrorKind::usage, name,
                "is a terminal of the launcher's, which could lose ciphertext unnoticed",
                "name a file with --output, or run a single process with no launcher")
        : Error(ErrorKind::usage, name, "is a terminal, which is no place for ciphertext",
                "redirect it, or name a file with --output");
  }
  if (launch.mixes_outputs && isatty(STDOUT_FILENO) != 0) {
    throw Error(ErrorKind::usage, name, "goes through a launcher that can move some of it to standard error",
                "name a file with --output, or run a single process with no launcher");
  }
  if (launch.by_launcher())
    console.warn(
        "warning: the launcher passes standard output on, and may exit 0 even if it cannot write it");
}

JobResult run_or_report(const Invocation& call, const JobSpec& spec, JobLog& log) try {
  return run_job(spec, call.team, call.console, Gpus(), nullptr, log.watcher());
} catch (const SharedError& error) {
  const Path written = log.write_together(error);
  const auto* const failed = dynamic_cast<const FailedJob*>(&error);
  if (failed == nullptr || !call.team.leads() || !call.arguments.has("json")) throw;
  Json object = Json::object();
  if (!written.empty()) object["timings"] = written.native();
  add_damage(object, spec, failed->damage);
  print_json(object, error, failed->failures);
  throw;
} catch (...) {
  log.write_alone(std::current_exception());
  throw;
}

}  // namespace

void job_command(const Invocation& call) {
  JobSpec spec;
  double timeout = 0;
  call.team.together([&] {
    spec = job_spec(call.arguments, call.public_mode);
    timeout = call.arguments.seconds("link-timeout", default_link_timeout_seconds);
  });
  call.team.communicator().set_timeout(timeout);
  call.team.lead([&] {
    refuse_idle_node_marks(call.arguments);
    if (is_standard(spec.output.path)) check_standard_output(spec, call.launch, call.console);
  });
  if (spec.operation == Operation::rekey) keep_in_parts(call, spec);
  if (spec.keys.format.cipher != RawCipher::aes_ctr)
    call.console.warn(
        "warning: ECB shows which blocks are equal, and authenticates nothing; it is here for study and for "
        "old data");
  if (writes_ciphertext(spec.operation) && !is_utf8(spec.output_format().context))
    call.console.warn(
        "warning: the context is not UTF-8, so the same words may be other bytes when they are typed later; "
        "keep a copy of these bytes");
  if (call.arguments.has("per-node")) return run_on_each_node(call, spec);
  JobLog log(call, {spec, spec});
  show_result(call, log, run_or_report(call, spec, log));
}

void rewrap_command(const Invocation& call) {
  for (const char* name : {"input", "envelope"})
    refuse_other_nodes_data(call.team, call.arguments.text(name), "run rewrap on each node by itself");
  call.team.lead([&] {
    const Path input = call.arguments.path("input");
    const KeySpec keys = keys_for_reading(call.arguments);
    if (is_standard(input))
      call.arguments.refuse("input", "rewrap takes no pipe",
                            "name only the --envelope, which is all that it changes");
    if (keys.envelope.empty()) require_input(call.arguments);
    const Rewrapped result = rewrap(input, keys, recipients_for_rewrap(call.arguments), call.console);
    call.console.note(fmt::format("rewrapped {}: it is now for {}; key {}", result.envelope.native(),
                                  recipients_text(result.recipients), result.key_fingerprint));
    call.console.note(
        "whoever has kept the old envelope or its key can still open the data; rekey shuts them out");
    if (!call.arguments.has("json")) return;
    print_json({{"command", "rewrap"},
                {"input", input.native()},
                {"envelope", result.envelope.native()},
                {"recipients", result.recipients},
                {"key_fingerprint", result.key_fingerprint}});
  });
}

void keygen_command(const Invocation& call) {
  call.team.lead([&] {
    constexpr std::array<std::string_view, 3> sizes{"256", "192", "128"};
    const std::size_t bits = 256 - 64 * call.arguments.choice("bits", sizes);
    if (!call.arguments.has("output") && !environment_key_path() && !default_key_path())
      throw Error(ExitCode::usage, "there is no place for the default key: HOME is not set",
                  "name a file with --output");
    const Path path = key_path(call.arguments.path("output"));
    if (is_standard(path)) {
      throw Error(ExitCode::usage,
                  fmt::format("{}: a key is never printed", call.arguments.has("output")
                                                                ? call.arguments.origin("output")
                                                                : "AES_CLUSTER_KEY_FILE"),
                  "name a file with --output");
    }
    if (create_and_announce_key(path, bits, [&](std::string_view text) { call.console.warn(text); })) return;
    throw Error(ErrorKind::exists, path.native(), "already exists",
                "choose another --output; nothing overwrites a key, not even --force");
  });
}

}  // namespace aes_cluster
