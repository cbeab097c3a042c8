#include "cli/summary.hpp"

#include <fmt/core.h>

#include <cmath>

#include "cli/core_use.hpp"
#include "cli/key_options.hpp"
#include "core/host.hpp"
#include "core/openssl.hpp"
#include "core/units.hpp"
#include "io/protected_paths.hpp"
#include "io/publish.hpp"
#include "timing/timing_log.hpp"

namespace aes_cluster {
namespace {

struct Gathered {
  JobReport job;
  PhaseSeconds longest{};       // over the ranks
  PhaseSeconds lane_seconds{};  // of all ranks together
  std::vector<CoreUse> core_use;
  std::uint64_t cipher_bytes = 0;  // of all passes, and so more than the job's size if some were read again
  std::uint64_t gpu_bytes = 0;     // those of them that a GPU did
  std::string gpu;                 // the name of one that worked
  std::string gpu_failure;         // the first rank's that has one
};

std::string pack_rank(Team& team, const JobResult& result, bool with_events) {
  const Trace& trace = team.trace();
  const std::uint64_t start_ns = team.communicator().start_ns();
  std::vector<Event> events = with_events ? trace.events() : std::vector<Event>();
  for (Event& event : events) event.ns = {event.ns.begin - start_ns, event.ns.end - start_ns};
  return serialize(host_name(), result.device, trace.bytes(Phase::cipher), cpu_seconds(), trace.seconds(),
                   events, trace.dropped_events(), trace.lane_seconds(), to_seconds(now_ns() - start_ns),
                   is_bound_to_one_core(), usable_cores(), online_cores(), trace.gpu_bytes(),
                   result.gpu_failure);
}

Gathered unpack_ranks(const std::vector<std::string>& serialized) {
  Gathered all;
  for (const std::string& bytes : serialized) {
    RankReport& rank = all.job.ranks.emplace_back();
    PhaseSeconds lane_seconds{};
    double finish = 0;
    std::uint64_t gpu_bytes = 0;
    std::string gpu_failure;
    CoreUse& use = all.core_use.emplace_back();
    deserialize(bytes, rank.host, rank.device, rank.bytes, rank.cpu_seconds, rank.phases, rank.events,
                rank.dropped_events, lane_seconds, finish, use.one_core, use.usable_cores, use.online_cores,
                gpu_bytes, gpu_failure);
    all.cipher_bytes += rank.bytes;
    all.gpu_bytes += gpu_bytes;
    if (all.gpu.empty() && rank.device != "cpu") all.gpu = rank.device;
    if (all.gpu_failure.empty() && !gpu_failure.empty())
      all.gpu_failure =
          fmt::format("rank {} went on without its GPU: {}", all.job.ranks.size() - 1, gpu_failure);
    use.host = rank.host;
    use.busy_cores = rank.cpu_seconds / finish;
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
  PhaseSeconds working = all.longest;
  working[static_cast<std::size_t>(Phase::wait)] = 0;
  std::size_t bound = static_cast<std::size_t>(std::ranges::max_element(working) - working.begin());
  const double nearly = 0.9 * working[bound];
  for (std::size_t i = 0; i < working.size(); ++i) {
    if (working[i] >= nearly && all.lane_seconds[i] > all.lane_seconds[bound]) bound = i;
  }
  return bound;
}

std::string compressor_of(const JobSpec& spec, const JobResult& result) {
  if (!spec.compression.wanted) return "none";
  return result.backend == "cpu" ? "libzstd" : result.backend == "gpu" ? "nvcomp" : "mixed";
}

// 1 if nothing was compressed.
double ratio_of(const JobResult& result) {
  return result.compressed_bytes == 0
             ? 1
             : static_cast<double>(result.bytes) / static_cast<double>(result.compressed_bytes);
}

std::string compression_note(const JobSpec& spec, const JobResult& result) {
  const std::string cores =
      fmt::format("libzstd at level {} on the cores", spec.compression.level_of_cores());
  return fmt::format("compressed to {}, a ratio of {:.2f}, by {}", show_size(result.compressed_bytes),
                     ratio_of(result),
                     result.backend == "cpu"   ? cores
                     : result.backend == "gpu" ? "nvCOMP on the GPU"
                                               : "nvCOMP on the GPU and " + cores);
}

Attributes settings_of(const JobSpec& spec, const JobResult& result, const Gathered& all) {
  const auto number = [](auto value) { return narrow<std::int64_t>(value); };
  return {{"command", name_of(spec.operation)},
          {"input", spec.input.path.native()},
          {"output", spec.output.target().native()},
          {"format", name_of(spec.keys.format.kind)},
          {"cipher", spec.keys.format.kind == FormatKind::raw ? name_of(spec.keys.format.cipher) : "aes-gcm"},
          {"key_bits", number(result.key_bits)},
          {"key_fingerprint", result.key_fingerprint},
          {"old_key_fingerprint", result.old_key_fingerprint},
          {"verify", number(spec.output.verifies ? 1 : 0)},
          {"backend", result.backend},
          {"gpu_bytes", number(all.gpu_bytes)},
          {"cpu_bytes", number(all.cipher_bytes - all.gpu_bytes)},
          {"gpu_failure", all.gpu_failure},
          {"kernel", spec.engine.kernel},
          {"io", name_of(result.transport)},
          {"working_ranks", number(result.working_ranks)},
          {"read_mode", name_of(spec.storage.read_mode)},
          {"write_mode", name_of(spec.storage.write_mode)},
          {"fragment_size", number(result.fragment_bytes)},
          {"threads", number(result.tuning.threads)},
          {"streams", number(result.tuning.streams)},
          {"overlap", number(spec.engine.lanes.overlap ? 1 : 0)},
          {"sync", number(spec.output.sync ? 1 : 0)},
          {"split", number(spec.output.split_bytes)},
          {"pack", number(spec.input.packs || spec.input.unpacks ? 1 : 0)},
          {"compressor", compressor_of(spec, result)},
          {"compress_level", number(spec.compression.wanted ? spec.compression.level_of_cores() : 0)},
          {"compressed_bytes", number(result.compressed_bytes)},
          {"files", number(result.files)},
          {"resumed_bytes", number(result.resumed_bytes)},
          {"bound_by", std::string(phase_names.at(bounding_phase(all)))},
          {"version", AES_CLUSTER_VERSION},
          {"mpi_version", mpi_version()},
          {"openssl_version", openssl_version()},
          {"zstd_version", zstd_version()},
          {"cuda_version", cuda_version()}};
}

// Returns the log's path, or nothing if it could not be written and that is not the job's chief news.
Path write_log(const Invocation& call, const JobSpec& spec, const ReportSpec& report,
               const JobReport& timings, bool succeeded) {
  if (report.timing_log.empty()) return {};
  try {
    // A default log's name is new, but the working directory may lie in a tree, which the log would spoil.
    ProtectedPaths trees;
    if (!is_standard(spec.input.path)) trees.add(spec.input.path, "the input");
    if (!spec.input.against.empty()) trees.add(spec.input.against, "the original");
    trees.check(report.timing_log);
    write_whole(report.timing_log, timing_log_image(timings), call.public_mode,
                {.replace = spec.output.force, .durable = spec.output.sync});
    return report.timing_log;
  } catch (const Error& error) {
    if (succeeded && !report.log_by_default)
      throw error.with_hint("only the timing log is lost; the job itself is done");
    call.console.warn(fmt::format("warning: no timing log: {}", error.what()));
    return {};
  }
}

std::int64_t count_of(const JobResult& result, TreeChange::Kind action) {
  return std::ranges::count(result.changes, action, &TreeChange::kind);
}

Json summary_json(const JobSpec& spec, const Gathered& all, const JobResult& result, const Path& log) {
  Json json{{"ranks", all.job.ranks.size()},
            {"bytes", result.bytes},
            {"ratio", spec.compression.wanted ? Json(ratio_of(result)) : Json()},
            {"seconds", all.job.wall_seconds},
            {"device", result.device},
            {"envelope", result.envelope.empty() ? Json() : Json(result.envelope.native())},
            {"timings", log.empty() ? Json() : Json(log.native())}};
  for (const auto& setting : all.job.settings)
    std::visit([&](const auto& value) { json[setting.first] = value; }, setting.second);
  for (std::size_t i = 0; i < phase_names.size(); ++i)
    json["phases"][std::string(phase_names[i])] = all.longest[i];
  if (!spec.output.updates) return json;
  json["added"] = count_of(result, TreeChange::Kind::add);
  json["changed"] = count_of(result, TreeChange::Kind::change);
  json["deleted"] = count_of(result, TreeChange::Kind::remove);
  json["kept"] = count_of(result, TreeChange::Kind::keep);
  return json;
}

std::string backend_text(const Gathered& all, const JobResult& result) {
  if (result.backend == "cpu") return result.backend;
  if (result.backend == "gpu" || all.cipher_bytes == 0)
    return fmt::format("{} ({})", result.backend, all.gpu);
  const double share =
      std::round(100 * static_cast<double>(all.gpu_bytes) / static_cast<double>(all.cipher_bytes));
  return fmt::format("{} ({:.0f}% {}, {:.0f}% CPU)", result.backend, share, all.gpu, 100 - share);
}

// "4 ranks", "1 of 4 ranks", or "8 ranks on 4 nodes".
std::string ranks_and_nodes(const Summarised& job, const Gathered& all, const JobResult& result) {
  const std::string ranks = ranks_text(result, narrow<int>(all.job.ranks.size()));
  return fmt::format(
      "{} rank{}{}", ranks, ranks == "1" ? "" : "s",
      job.nodes == 0 ? "" : fmt::format(" on {} node{}", job.nodes, job.nodes == 1 ? "" : "s"));
}

void tell_summary(Console& console, const Summarised& job, const Gathered& all, const JobResult& result) {
  const JobSpec& spec = job.shown;
  const double seconds = all.job.wall_seconds;
  const std::size_t bound = bounding_phase(all);
  const std::string what =
      spec.operation == Operation::verify
          ? fmt::format("verified {}{}", spec.input.path.native(),
                        spec.input.against.empty() ? "" : " against " + spec.input.against.native())
          : fmt::format("{}ed{} {} to {}", name_of(spec.operation),
                        spec.output.verifies ? " and verified" : "", spec.input.path.native(),
                        spec.output.target().native());
  console.note(fmt::format("{}{}: {}{} in {:.2f} s, {}", result.failures.empty() ? "" : "partly ", what,
                           result.files == 1 ? "" : fmt::format("{} files, ", result.files),
                           show_size(result.bytes), seconds,
                           show_rate(result.bytes - std::min(result.bytes, result.resumed_bytes), seconds)));
  console.note(fmt::format("backend {}, {}, io {}, key {}; bound by {} ({:.2f} s)", backend_text(all, result),
                           ranks_and_nodes(job, all, result), name_of(result.transport),
                           result.key_fingerprint, phase_names.at(bound), all.longest.at(bound)));
  if (result.compressed_bytes != 0 && result.bytes != result.resumed_bytes)
    console.note(compression_note(spec, result));
  if (spec.output.updates) {
    const std::int64_t kept = count_of(result, TreeChange::Kind::keep);
    console.note(
        fmt::format("entries: {} added, {} changed, {} deleted{}", count_of(result, TreeChange::Kind::add),
                    count_of(result, TreeChange::Kind::change), count_of(result, TreeChange::Kind::remove),
                    kept == 0 ? "" : fmt::format("; {} kept, though gone from the input", kept)));
  }
  if (!result.envelope.empty()) console.note(envelope_note(result));
  if (!all.gpu_failure.empty()) console.warn("warning: " + all.gpu_failure);
  if (const auto note = one_core_note(all.core_use, result.bytes)) console.note(*note);
}

// Adds what has become of the output, and how to go on.
Error sum_of(const JobSpec& spec, const std::vector<Error>& failures) {
  const Error sum = sum_of_failures(spec.input.path.native(), "", failures);
  Error::Details worst = sum.details();
  worst.path = spec.input.path;
  std::string message = sum.what();
  if (!spec.output.has_name() || spec.output.dry_run) return {message, worst};
  message += fmt::format("; {} holds the rest, and is incomplete", spec.output.path.native());
  if (spec.output.updates)
    worst.hint += fmt::format("{}the next --update does what is left", worst.hint.empty() ? "" : "; then ");
  if (spec.output.updates || spec.input.salvage) return {message, worst};
  // Names that the output's file system cannot tell apart will collide again.
  if (worst.kind != ErrorKind::collision || writes_ciphertext(spec.operation))
    worst.hint += fmt::format("{}--resume{}{} does what is left", worst.hint.empty() ? "" : "; then ",
                              spec.output.sync ? "" : ", without --no-sync,",
                              spec.timing_log.empty() || spec.output.force ? "" : " with another --timings");
  return {message, worst};
}

}  // namespace

std::string ranks_text(const JobResult& result, int ranks) {
  return result.working_ranks == ranks ? std::to_string(ranks)
                                       : fmt::format("{} of {}", result.working_ranks, ranks);
}

std::string envelope_note(const JobResult& result) {
  return fmt::format(
      "the key is in the envelope {}, for {}; it must travel with the data, which nothing opens without it",
      result.envelope.native(), recipients_text(result.recipients));
}

void add_damage(Json& object, const JobSpec& spec, const DamageReport& damage) {
  if (spec.operation != Operation::verify && !spec.input.salvage) return;
  const auto add = [&](const char* field, const std::string& path) -> Json& {
    Json& item = object[field].emplace_back();
    set_path(item, "path", path);
    return item;
  };
  for (const char* field : {"damaged_ranges", "damaged_parts", "damaged_files"})
    object[field] = Json::array();
  for (const DamageReport::Stretch& stretch : damage.ranges)
    add("damaged_ranges", stretch.path)
        .update({{"start", stretch.bytes.begin}, {"length", stretch.bytes.size()}});
  for (const std::string& part : damage.parts) add("damaged_parts", part);
  for (const std::string& file : damage.files) add("damaged_files", file);
}

std::vector<std::string> gather_ranks(Team& team, const ReportSpec& report, const JobResult& own) {
  return team.communicator().gather(pack_rank(team, own, !report.timing_log.empty()));
}

Json summarise(const Invocation& call, const Summarised& job, const ReportSpec& report,
               const JobResult& result, const std::vector<std::string>& ranks) {
  Gathered all = unpack_ranks(ranks);
  all.job.bytes = result.bytes;
  all.job.settings = settings_of(job.shown, result, all);
  all.job.settings["per_node"] = std::int64_t{job.nodes != 0 ? 1 : 0};
  const Path log = write_log(call, job.spec, report, all.job, result.failures.empty());
  tell_summary(call.console, job, all, result);
  if (!log.empty()) call.console.note("timing log: " + log.native());
  return summary_json(job.spec, all, result, log);
}

void show_summary(const Invocation& call, const JobSpec& spec, const ReportSpec& report,
                  const JobResult& result) {
  const std::vector<std::string> ranks = gather_ranks(call.team, report, result);
  call.team.lead([&] {
    Json object = summarise(call, {spec, spec}, report, result, ranks);
    add_damage(object, spec, result.damage);
    conclude(call, spec, result.failures, object);
  });
}

std::optional<Error> report_failures(Console& console, const JobSpec& spec,
                                     const std::vector<Error>& failures) {
  for (const Error& failure : failures) console.tell(failure.what());
  return failures.empty() ? std::nullopt : std::optional(sum_of(spec, failures));
}

void conclude(const Invocation& call, const JobSpec& spec, const std::vector<Error>& failures,
              const Json& object) {
  const std::optional<Error> error = report_failures(call.console, spec, failures);
  if (call.arguments.has("json")) print_json(object, error, failures);
  if (error) throw Error(*error);
}

}  // namespace aes_cluster
