#include "cli/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "archive/location.hpp"
#include "cli/core_use.hpp"
#include "cli/key_options.hpp"
#include "core/units.hpp"

namespace aes_cluster {
namespace {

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

std::int64_t count_of(const JobResult& result, TreeChange::Kind action) {
  return std::ranges::count(result.changes, action, &TreeChange::kind);
}

Json summary_json(const Summarised& job, const Gathered& all, const JobResult& result, const Path& log) {
  const JobSpec& spec = job.spec;
  Json json{{"ranks", all.job.ranks.size()},
            {"bytes", result.bytes},
            {"ratio", spec.compression.wanted ? Json(ratio_of(result)) : Json()},
            {"seconds", all.job.wall_seconds},
            {"device", result.device},
            {"envelope", result.envelope.empty() ? Json() : Json(result.envelope.native())},
            {"timings", log.empty() ? Json() : Json(log.native())}};
  for (const auto& setting : settings_of(job, result, all))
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
  return fmt::format("{} rank{}{}", ranks, ranks == "1" ? "" : "s",
                     job.nodes == 0 ? "" : " on " + counted(job.nodes, "node"));
}

// "encrypted data to data.enc: 3 files, 2.00 MiB in 0.01 s".
std::string headline(const JobSpec& spec, const Gathered& all, const JobResult& result) {
  const std::string what =
      spec.operation == Operation::verify
          ? fmt::format("verified {}{}", spec.input.path.native(),
                        spec.input.against.empty() ? "" : " against " + spec.input.against.native())
          : fmt::format("{}ed{} {} to {}", name_of(spec.operation),
                        spec.output.verifies ? " and verified" : "", spec.input.path.native(),
                        spec.output.target().native());
  return fmt::format("{}{}: {}{} in {:.2f} s", result.failures.empty() ? "" : "partly ", what,
                     result.files == 1 ? "" : fmt::format("{} files, ", result.files),
                     show_size(result.bytes), all.job.wall_seconds);
}

std::string changes_note(const JobResult& result) {
  const std::int64_t kept = count_of(result, TreeChange::Kind::keep);
  return fmt::format("entries: {} added, {} changed, {} deleted{}", count_of(result, TreeChange::Kind::add),
                     count_of(result, TreeChange::Kind::change), count_of(result, TreeChange::Kind::remove),
                     kept == 0 ? "" : fmt::format("; {} kept, though gone from the input", kept));
}

// Nobody asks how fast such a job was, or why, so its summary is one line.
bool is_small(const Gathered& all, const JobResult& result) {
  constexpr std::uint64_t largest_bytes = 256 * mib;
  return all.job.ranks.size() == 1 && result.backend == "cpu" && result.bytes < largest_bytes;
}

std::vector<std::string> summary_lines(const Summarised& job, const Gathered& all, const JobResult& result) {
  const JobSpec& spec = job.shown;
  const bool is_brief = is_small(all, result);
  const std::uint64_t new_bytes = result.bytes - std::min(result.bytes, result.resumed_bytes);
  std::vector<std::string> lines{
      fmt::format("{}, {}", headline(spec, all, result),
                  is_brief ? "key " + result.key_fingerprint : show_rate(new_bytes, all.job.wall_seconds))};
  if (!is_brief) {
    const std::size_t bound = bounding_phase(all);
    lines.push_back(fmt::format("backend {}, {}, io {}, key {}; bound by {} ({:.2f} s)",
                                backend_text(all, result), ranks_and_nodes(job, all, result),
                                name_of(result.transport), result.key_fingerprint, phase_names.at(bound),
                                all.longest.at(bound)));
  }
  if (result.compressed_bytes != 0 && result.bytes != result.resumed_bytes)
    lines.push_back(is_brief ? fmt::format("compressed by a ratio of {:.2f}", ratio_of(result))
                             : compression_note(spec, result));
  if (spec.output.updates) lines.push_back(changes_note(result));
  if (!result.envelope.empty()) lines.push_back(envelope_note(result));
  return is_brief ? std::vector{fmt::format("{}", fmt::join(lines, "; "))} : lines;
}

bool gave_a_tar_another_name(const JobSpec& spec) {
  return spec.operation == Operation::decrypt && !spec.input.unpacks && !spec.input.range &&
         spec.output.has_name() &&
         decrypted_name(spec.input.path, false).value_or("").extension() == ".tar" &&
         spec.output.path.extension() != ".tar" && !identify(spec.input.path).is_tree();
}

// Adds what has become of the output, and how to go on.
std::optional<Error> sum_of(const JobSpec& spec, const std::vector<Error>& failures) {
  if (failures.empty()) return std::nullopt;
  const Error sum = sum_of_failures(spec.input.path.native(), "", failures);
  Error::Details worst = sum.details();
  worst.path = spec.input.path;
  std::string message = sum.what();
  if (!spec.output.has_name() || spec.output.dry_run) return Error(message, worst);
  message += fmt::format("; {} holds the rest, and is incomplete", spec.output.path.native());
  if (spec.output.updates)
    worst.hint += fmt::format("{}the next --update does what is left", worst.hint.empty() ? "" : "; then ");
  if (spec.output.updates || spec.input.salvage) return Error(message, worst);
  // Names that the output's file system cannot tell apart will collide again.
  if (worst.kind != ErrorKind::collision || writes_ciphertext(spec.operation))
    worst.hint += fmt::format("{}--resume{} does what is left", worst.hint.empty() ? "" : "; then ",
                              spec.output.sync ? "" : ", without --no-sync,");
  return Error(message, worst);
}

}  // namespace

std::string ranks_text(const JobResult& result, int ranks) {
  return result.working_ranks == ranks ? std::to_string(ranks)
                                       : fmt::format("{} of {}", result.working_ranks, ranks);
}

std::string envelope_note(const JobResult& result) {
  return fmt::format("the key is in the envelope {}, for {}; it must travel with the data",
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

Json summarise(const Invocation& call, JobLog& log, const JobResult& result, const Gathered& all,
               const std::optional<Error>& error) {
  const Path written = log.write(result, all, error);
  const JobSpec& shown = log.job().shown;
  Console& console = call.console;
  console.end_warnings();
  for (const std::string& line : summary_lines(log.job(), all, result)) console.note(line);
  if (gave_a_tar_another_name(shown))
    console.note(shown.output.path.native() + " is a tar; --unpack gives the folder");
  if (!all.gpu_failure.empty()) console.warn("warning: " + all.gpu_failure);
  if (const auto note = one_core_note(all.core_use, result.bytes)) console.note(*note);
  if (!written.empty()) console.note("timing log: " + written.native());
  return summary_json(log.job(), all, result, written);
}

void show_result(const Invocation& call, JobLog& log, const JobResult& result) {
  const JobSpec& spec = log.job().spec;
  const bool json = call.arguments.has("json");
  const Gathered all = spec.output.dry_run ? Gathered() : log.gather(result);
  call.team.lead([&] {
    const std::optional<Error> error = sum_of(spec, result.failures);
    Json object;
    if (spec.output.dry_run) {
      Preview preview = preview_of(spec, result, call.team.size(), call.console);
      if (!json) call.console.print(preview.text);
      object = std::move(preview.json);
    } else {
      object = summarise(call, log, result, all, error);
      add_damage(object, spec, result.damage);
    }
    call.console.tell_failures(result.failures);
    if (json) print_json(object, error, result.failures);
    if (error) throw Error(*error);
  });
}

std::optional<Error> report_failures(Console& console, const JobSpec& spec,
                                     const std::vector<Error>& failures) {
  console.tell_failures(failures);
  return sum_of(spec, failures);
}

}  // namespace aes_cluster
