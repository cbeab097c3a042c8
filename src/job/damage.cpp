#include "job/damage.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "core/units.hpp"

namespace aes_cluster {
namespace {

// Where some damaged chunks lie in the plaintext of a message, or in their own file of a tree or a pack.
std::vector<Range> lost_ranges(const WorkList& work, std::uint64_t index, const Plan& plan, Range chunks) {
  const Range bytes = plan.fragment(chunks).output;
  if (const Extents* const extents = work.extents_of(index)) return extents->in_file(bytes);
  const std::uint64_t start = work.is_message() ? plan.window.begin : 0;
  return {{start + bytes.begin, start + bytes.end}};
}

// What a salvage has not recovered, another will not.
Error without_advice_to_salvage(const Error& error) {
  return error.with_hint(error.hint().substr(0, error.hint().find("; decrypt --salvage")));
}

// They may only be on tape still, so the damage that they cause must not be the last word.
Error naming_missing_parts(const Error& error, const std::vector<std::string>& parts) {
  const auto missing = std::ranges::count_if(parts, [](const Path& part) { return !name_exists(part); });
  if (missing == 0) return error;
  return Error(fmt::format("{}; {} of its parts {} missing", error.what(), missing,
                           missing == 1 ? "is" : "are"),
               error.details())
      .with_hint("recall what is missing, or " + error.hint());
}

// A pack that is read as one message has to be listed first, and that must not hide the damage itself.
Touched touched_if_a_pack(const RunningJob& job, const Location& data, const RangeSet& chunks) try {
  return touched_in_pack(data, job.keys.input, chunks);
} catch (const Error& error) {
  if (error.code() == ExitCode::stopped) throw;
  job.console.warn(fmt::format("warning: nothing tells which files the damage touches: {}", error.what()));
  return {};
}

}  // namespace

std::optional<Error> DamageLister::list() {
  for (const auto& [cause, chunks] : findings_.unreadable) {
    job_.console.warn(
        fmt::format("warning: {}; that costs {}, listed as damaged", cause, counted(chunks.size(), "chunk")));
  }
  list_flaws();
  std::optional<Error> error;
  if (job_.work.is_message()) {
    error = list_ranges_of_message();
  } else {
    list_ranges_of_files();
  }
  list_parts_and_files(error.has_value());
  if (error) error = naming_missing_parts(*error, report_.parts);
  return error && job_.spec.input.salvage ? without_advice_to_salvage(*error) : error;
}

void DamageLister::list_flaws() {
  std::vector<Error>& failures = job_.work.failures;
  for (const auto& [text, flaw] : findings_.flaws) {
    const bool fails = job_.spec.operation == Operation::verify;
    if (fails && std::ranges::count(failures, text, &Error::what) == 0) failures.push_back(flaw);
    // Damage to a single message ends its job before the other failures are told.
    if (!fails || (job_.work.is_message() && !findings_.damaged.empty()))
      job_.console.warn(fmt::format("warning: {}; the frames were found without it", text));
  }
}

void DamageLister::tell_what_is_saved() {
  if (!job_.spec.input.salvage) return;
  WorkList& work = job_.work;
  for (Error& failure : work.failures) failure = without_advice_to_salvage(failure);
  for (const auto& [index, number] : failure_numbers_) {
    Error& failure = work.failures.at(number);
    const char* const fate = work.items[index].state == State::salvaged
                                 ? "it is saved with zeros for those, and .salvaged added to its name"
                                 : "this job has saved none of it";
    failure = Error(fmt::format("{}; {}", failure.what(), fate), failure.details());
  }
}

Error DamageLister::list_ranges(std::uint64_t index, const RangeSet& chunks) {
  const WorkList& work = job_.work;
  const Plan plan = job_.layout_of(index);
  const std::string name = work.name_of(index);
  std::uint64_t lost = 0;
  for (const Range range : chunks.ranges()) {
    for (const Range bytes : lost_ranges(work, index, plan, range)) {
      job_.console.list(
          fmt::format("damaged: {}:{}{}", bytes.begin, bytes.size(), work.is_message() ? "" : " " + name));
      report_.ranges.push_back({name, bytes});
      lost += bytes.size();
    }
  }
  return all_damage_error(work.shape, name, plan, chunks, lost);
}

std::optional<Error> DamageLister::list_ranges_of_message() {
  const auto& damaged = findings_.damaged;
  const auto error = damaged.empty() ? std::nullopt : std::optional(list_ranges(0, damaged.at(0)));
  const Plan plan = job_.layout_of(0);
  return plan.truncated() && plan.window.end == unbounded ? truncation_error(job_.work.name, plan) : error;
}

void DamageLister::list_ranges_of_files() {
  WorkList& work = job_.work;
  for (const auto& [index, chunks] : findings_.damaged) {
    failure_numbers_[index] = work.failures.size();
    work.failures.push_back(list_ranges(index, chunks));
    Item& item = work.items[index];
    const bool is_kept = job_.spec.input.salvage && item.state == State::done && !item.is_published();
    item.state = is_kept ? State::salvaged : State::failed;
  }
}

void DamageLister::list_parts_and_files(bool has_damage) {
  const WorkList& work = job_.work;
  const InputSpec& input = job_.spec.input;
  const Archive* const archive = job_.input.archive();
  const bool goes_past_damage = input.salvage || job_.spec.operation == Operation::verify;
  if (archive == nullptr || !goes_past_damage || (!has_damage && work.failures.empty())) return;

  RangeSet chunks;
  for (const auto& [index, own] : findings_.damaged) chunks.add(own);
  Wanted selected = work.wanted();
  selected.entry = [&](std::uint64_t index) { return work.items[index].action != Action::skip; };
  Touched touched = archive->touched_by(chunks, work, selected);
  const Location data = identify(input.path);
  if (has_damage && !input.range) {
    Touched in_pack = touched_if_a_pack(job_, data, chunks);
    touched.parts.add(in_pack.parts);
    touched.files = std::move(in_pack.files);
    if (in_pack.lacks_files) {
      job_.console.warn(
          fmt::format("warning: {}: its index and some tar headers are damaged, so files that are not named "
                      "may be lost too",
                      work.name));
    }
  }

  for (const Range parts : data.is_parts() ? touched.parts.ranges() : std::vector<Range>()) {
    for (std::uint64_t part = parts.begin; part < parts.end; ++part)
      report_.parts.push_back(data.path / part_name(part));
  }
  report_.files = std::move(touched.files);
  for (const std::string& file : report_.files) job_.console.list("damaged file: " + escaped_name(file));
  for (const std::string& part : report_.parts) job_.console.list("damaged part: " + part);
}

}  // namespace aes_cluster
