#include "run/report.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "core/host.hpp"
#include "core/openssl.hpp"
#include "core/units.hpp"
#include "cuda/gpu.hpp"
#include "io/publish.hpp"
#include "run/keys.hpp"
#include "run/output.hpp"
#include "timing/timing_log.hpp"

namespace aes_cluster {
namespace {

struct Gathered {
  JobReport job;
  PhaseSeconds longest{};       // over the ranks
  PhaseSeconds lane_seconds{};  // of all ranks together
};

std::string pack_rank(const Job& job, const Outcome& outcome) {
  const Trace& trace = job.team.trace();
  const std::uint64_t start_ns = job.team.communicator().start_ns();
  std::vector<Event> events = job.options.timings.empty() ? std::vector<Event>() : trace.events();
  for (Event& event : events) event.ns = {event.ns.begin - start_ns, event.ns.end - start_ns};
  return serialize(host_name(), outcome.device, trace.bytes(Phase::cipher), cpu_seconds(), trace.seconds(),
                   events, trace.dropped_events(), trace.lane_seconds(), to_seconds(now_ns() - start_ns));
}

Gathered unpack_ranks(const std::vector<std::string>& serialized) {
  Gathered all;
  for (const std::string& bytes : serialized) {
    RankReport& rank = all.job.ranks.emplace_back();
    PhaseSeconds lane_seconds{};
    double finish = 0;
    deserialize(bytes, rank.host, rank.device, rank.bytes, rank.cpu_seconds, rank.phases, rank.events,
                rank.dropped_events, lane_seconds, finish);
    all.job.wall_seconds = std::max(all.job.wall_seconds, finish);
    for (std::size_t i = 0; i < phase_names.size(); ++i) {
      all.longest[i] = std::max(all.longest[i], rank.phases[i]);
      all.lane_seconds[i] += lane_seconds[i];
    }
  }
  return all;
}

// With many lanes several phases go on nearly all the time. Of those, the one that holds the most lanes.
std::size_t bounding_phase(const Gathered& all) {
  const auto working = std::span(all.longest).first(static_cast<std::size_t>(Phase::wait));
  std::size_t bound = static_cast<std::size_t>(std::ranges::max_element(working) - working.begin());
  const double nearly = 0.9 * working[bound];
  for (std::size_t i = 0; i < working.size(); ++i) {
    if (working[i] >= nearly && all.lane_seconds[i] > all.lane_seconds[bound]) bound = i;
  }
  return bound;
}

Attributes settings_of(const Options& options, const Outcome& outcome, const Gathered& all) {
  const auto number = [](auto value) { return narrow<std::int64_t>(value); };
  return {{"command", name_of(options.operation)},
          {"input", options.input.native()},
          {"output", outcome.output.native()},
          {"format", name_of(options.format)},
          {"cipher", options.format == FormatKind::raw ? name_of(options.cipher) : "aes-gcm"},
          {"key_bits", number(outcome.key_bits)},
          {"backend", outcome.backend},
          {"kernel", options.kernel},
          {"io", name_of(outcome.transport)},
          {"fragment_size", number(outcome.fragment_bytes)},
          {"threads", number(outcome.tuning.threads)},
          {"streams", number(outcome.tuning.streams)},
          {"overlap", number(options.overlap ? 1 : 0)},
          {"sync", number(options.sync ? 1 : 0)},
          {"split", number(options.split_bytes)},
          {"files", number(outcome.files)},
          {"resumed_bytes", number(outcome.resumed_bytes)},
          {"bound_by", std::string(phase_names.at(bounding_phase(all)))},
          {"version", AES_CLUSTER_VERSION},
          {"mpi_version", mpi_version()},
          {"openssl_version", openssl_version()},
          {"cuda_version", cuda_version()}};
}

// False if the log could not be written, and that is not the job's chief news.
bool write_log(const Job& job, const JobReport& report, bool succeeded) {
  const Options& options = job.options;
  try {
    // A default log's name is new, but the working directory may lie in a tree, which it would spoil.
    ProtectedPaths trees;
    if (!is_standard(options.input)) trees.add(options.input, "the input");
    if (!options.against.empty()) trees.add(options.against, "the original");
    trees.check(options.timings);
    write_whole(options.timings, timing_log_image(report), options.log_mode,
                {.replace = options.force, .durable = options.sync});
    return true;
  } catch (const Error& error) {
    if (succeeded && !options.timings_by_default)
      throw Error(error.code(), error.what(), "only the timing log is lost; the job itself is done");
    job.console.warn(fmt::format("warning: no timing log: {}", error.what()));
    return false;
  }
}

std::string summary_json(const Gathered& all, const Outcome& outcome, const Path& log) {
  nlohmann::json json{{"ranks", all.job.ranks.size()},
                      {"bytes", outcome.bytes},
                      {"seconds", all.job.wall_seconds},
                      {"device", outcome.device},
                      {"key_fingerprint", outcome.key_fingerprint},
                      {"timings", nullptr}};
  json["failures"] = nlohmann::json::array();
  for (const Error& failure : outcome.failures) json["failures"].push_back(failure.what());
  if (!log.empty()) json["timings"] = log.native();
  for (const auto& setting : all.job.settings)
    std::visit([&](const auto& value) { json[setting.first] = value; }, setting.second);
  for (std::size_t i = 0; i < phase_names.size(); ++i)
    json["phases"][std::string(phase_names[i])] = all.longest[i];
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

void tell_summary(const Job& job, const Gathered& all, const Outcome& outcome, const Path& log) {
  const Options& options = job.options;
  const double seconds = all.job.wall_seconds;
  const std::size_t ranks = all.job.ranks.size();
  const std::size_t bound = bounding_phase(all);
  const std::string what =
      options.operation == Operation::verify
          ? fmt::format("verified {}{}", options.input.native(),
                        options.against.empty() ? "" : " against " + options.against.native())
          : fmt::format("{}ed {} to {}", name_of(options.operation), options.input.native(),
                        outcome.output.native());
  job.console.note(fmt::format("{}{}: {}{} in {:.2f} s, {}", outcome.failures.empty() ? "" : "partly ", what,
                               outcome.files == 1 ? "" : fmt::format("{} files, ", outcome.files),
                               show_size(outcome.bytes), seconds,
                               show_rate(outcome.bytes - outcome.resumed_bytes, seconds)));
  job.console.note(fmt::format("backend {}{}, {} rank{}, io {}, key {}; bound by {} ({:.2f} s)",
                               outcome.backend, outcome.backend == "gpu" ? " (" + outcome.device + ")" : "",
                               ranks, ranks == 1 ? "" : "s", name_of(outcome.transport),
                               outcome.key_fingerprint, phase_names.at(bound), all.longest.at(bound)));
  if (!log.empty()) job.console.note("timing log: " + log.native());
}

}  // namespace

Outcome outcome_of(const Crew& crew) {
  const Mode mode = crew.workload().mode;
  Outcome outcome;
  outcome.backend = crew.backend();
  outcome.device = crew.device();
  outcome.transport = crew.workload().transport;
  outcome.tuning = crew.tuning();
  outcome.fragment_bytes = crew.tuning().fragment_units * plain_unit_bytes(mode);
  return outcome;
}

void check_timings(const Options& options, ProtectedPaths protected_paths) {
  if (options.timings.empty() || options.timings_by_default) return;
  if (!options.output.empty() && !is_standard(options.output)) {
    for (const Path& path : {target_of(options), salvage_target_of(options)})
      protected_paths.add(path, "the output");
  } else if (is_standard(options.output)) {
    protected_paths.add(File::duplicate(STDOUT_FILENO, "standard output"), "the output");
  }
  protected_paths.check(options.timings);
  if (options.force) check_holds_no_key(options.timings);
  check_vacant(options.timings, options.force);
  if (access(folder_of(options.timings).c_str(), W_OK | X_OK) != 0)
    throw file_error(options.timings.native(), "create it");
}

void report(const Job& job, const Outcome& outcome) {
  const std::vector<std::string> serialized = job.team.communicator().gather(pack_rank(job, outcome));
  job.team.lead([&] {
    Gathered all = unpack_ranks(serialized);
    all.job.bytes = outcome.bytes;
    all.job.settings = settings_of(job.options, outcome, all);
    const bool logged = !job.options.timings.empty() && write_log(job, all.job, outcome.failures.empty());
    const Path log = logged ? job.options.timings : "";
    tell_summary(job, all, outcome, log);
    if (job.options.json) job.console.print(summary_json(all, outcome, log));
  });
}

void throw_failures(const Job& job, const std::vector<Error>& failures) {
  if (failures.empty()) return;
  for (const Error& failure : failures) job.console.warn(failure.what());
  const Error& worst = *std::ranges::max_element(failures, {}, &Error::code);
  const Options& options = job.options;
  const bool left_output = !options.output.empty() && !options.dry_run;
  throw Error(
      worst.code(),
      fmt::format(
          "{}: {} failure{}{}", options.input.native(), failures.size(), failures.size() == 1 ? "" : "s",
          left_output ? fmt::format("; {} holds the rest, and is incomplete", options.output.native()) : ""),
      worst.hint() +
          (left_output ? (worst.hint().empty() ? "" : "; then ") + std::string("--resume does what is left")
                       : ""));
}

}  // namespace aes_cluster
