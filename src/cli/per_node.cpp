#include "cli/per_node.hpp"

#include <fmt/core.h>

#include "cli/job_options.hpp"
#include "cli/node_report.hpp"
#include "cli/summary.hpp"
#include "core/host.hpp"
#include "envelope/envelope_file.hpp"
#include "job/key_service.hpp"
#include "job/node_job.hpp"
#include "job/other_nodes.hpp"
#include "job/protection.hpp"

namespace aes_cluster {
namespace {

constexpr std::string_view node_mark = "{node}";
// The keys, the configuration and the timing log are the whole run's, and so keep their names.
constexpr std::array paths_of_a_node{"input",        "output",   "against",   "files-from",
                                     "exclude-from", "envelope", "checksums", "plaintext-checksums"};

Arguments with_host_name(Arguments arguments) {
  const auto fill_in = [host = host_name()](std::string& path) {
    for (std::size_t at = path.find(node_mark); at != std::string::npos;
         at = path.find(node_mark, at + host.size()))
      path.replace(at, node_mark.size(), host);
  };
  for (const char* name : paths_of_a_node) {
    if (arguments.has(name)) std::ranges::for_each(arguments.values[name].texts, fill_in);
  }
  return arguments;
}

// A file or folder may really have such a name.
bool has_idle_mark(const std::string& path) {
  const std::size_t at = path.find(node_mark);
  return at != std::string::npos && !name_exists(path.substr(0, path.find('/', at)));
}

// Refuses what would spoil the whole run, before any node has begun.
JobSpec spec_of_this_node(const Invocation& call) {
  JobSpec spec;
  call.team.together([&] {
    spec = job_spec(with_host_name(call.arguments), call.public_mode);
    if (!call.team.leads()) {
      spec.timing_log.clear();
      return;
    }
    JobSpec only_log;
    only_log.timing_log = spec.timing_log;
    only_log.output.force = spec.output.force;
    check_reports(only_log, protected_settings(spec));
  });
  if (!spec.output.dry_run) {
    refuse_shared_outputs(call.team,
                          {spec.output.path, spec.output.envelope, spec.checksums, spec.plaintext_checksums});
  }
  return spec;
}

// A node's failure is its own. It ends no other node's job.
NodeReport run_this_node(const Invocation& call, const JobSpec& spec, KeyHolder& keys, JobLog& log) {
  NodeReport node{.host = host_name(), .input = spec.input.path, .output = spec.output.target()};
  call.console.hold_lines();
  try {
    node.result = run_node_job(spec, call.team, call.console, Gpus(), keys, log.watcher());
    node.ran_to_its_end = true;
    call.team.lead([&] {
      if (spec.output.dry_run) node.preview = preview_of(spec, node.result, call.team.size(), call.console);
      node.error = report_failures(call.console, spec, node.result.failures);
      if (spec.operation == Operation::encrypt && !spec.output.updates && !node.error &&
          node.result.files == 0)
        call.console.warn(fmt::format("warning: {} has no files; is its disk mounted?", node.input));
    });
  } catch (const FailedJob& failed) {
    node.error = failed;
    node.result = log.so_far().value_or(JobResult());
    node.result.failures = failed.failures;
    node.result.damage = failed.damage;
  } catch (const SharedError& error) {
    node.error = error;
    if (!node.ran_to_its_end) node.result = log.so_far().value_or(JobResult());
  } catch (...) {
    call.console.release_lines();
    throw;
  }
  node.lines = call.console.release_lines();
  return node;
}

}  // namespace

void refuse_idle_node_marks(const Arguments& arguments) {
  if (has_idle_mark(arguments.text("timings")))
    arguments.refuse("timings", "there is one timing log for all nodes", "take {node} out of its name");
  if (arguments.has("per-node")) return;
  for (const char* name : paths_of_a_node) {
    if (has_idle_mark(arguments.text(name)))
      arguments.refuse(name, "{node} stands for a host's name only under --per-node",
                       "add --per-node, or write the name itself");
  }
}

void run_on_each_node(const Invocation& call, const JobSpec& pattern) {
  Communicator& world = call.team.communicator();
  const JobSpec spec = spec_of_this_node(call);
  // The news of a new key cannot wait for the end, as a node's lines do.
  LocalKeys own_keys(spec.keys, spec.output, [&](std::string_view text) {
    Console(true).warn(text);
    if (call.arguments.has("json")) add_json_warning(text);
  });
  const std::unique_ptr<KeyHolder> remote_keys = call.team.leads() ? nullptr : make_remote_keys(world);
  JobLog log(call, {spec, pattern, narrow<std::size_t>(world.hosts())});
  NodeReport node;
  try {
    std::optional<KeyService> service;
    if (call.team.leads() && world.hosts() > 1) service.emplace(world, own_keys);
    call.team.in_groups(world.first_rank_on_host(), [&] {
      node = run_this_node(call, spec, remote_keys ? *remote_keys : own_keys, log);
    });
  } catch (...) {
    log.write_alone(std::current_exception());
    throw;
  }
  if (call.team.count(node.error.has_value()) == 0) {
    call.team.together([&] {
      if (world.leads_host()) forget_finished_job(spec);
    });
  }
  show_node_reports(call, log, node);
}

}  // namespace aes_cluster
