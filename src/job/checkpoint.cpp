#include "job/checkpoint.hpp"

#include <fmt/core.h>

#include "core/openssl.hpp"
#include "format/journal.hpp"
#include "job/manifest_file.hpp"

namespace aes_cluster {
namespace {

constexpr const char* start_afresh = "run without --resume to start afresh";

// The options that shape the output.
std::map<std::string, std::string> settings_of(const JobSpec& spec) {
  const auto& range = spec.input.range;
  return {{"command", name_of(spec.operation)},
          {"format", name_of(spec.format.kind)},
          {"cipher", spec.format.cipher != RawCipher::aes_ctr ? name_of(spec.format.cipher) : "none"},
          {"iv", spec.format.kind == FormatKind::raw ? to_hex(spec.format.iv) : "none"},
          {"range", range ? fmt::format("{}:{}", range->begin, range->size()) : "none"},
          {"split", spec.output.split_bytes != 0 ? std::to_string(spec.output.split_bytes) : "none"}};
}

std::string input_stamp(const WorkList& work) {
  return work.single ? work.single->stamp : "a tree" + sha256_hex(work.manifest_header);
}

Manifest progress_of(const WorkList& work) {
  Manifest progress;
  for (std::uint64_t i = 0; i < work.size(); ++i) {
    const Item& item = work.items[i];
    if (!work.is_wanted(i, EntryKind::file) || item.published || item.disproved) continue;
    const RangeSet written = work.written_units(i);
    if (written.empty()) continue;
    if (work.manifest.partial.contains(i)) progress.partial[progress.entries.size()] = written;
    progress.entries.push_back(work.entry(i));
  }
  return progress;
}

void check_settings(const JobSpec& spec, const Journal& journal) {
  for (const auto& [name, value] : settings_of(spec)) {
    const auto recorded = journal.settings.find(name);
    const std::string before = recorded == journal.settings.end() ? "none" : recorded->second;
    if (before == value) continue;
    throw Error(
        ErrorKind::usage, spec.output.path.native(),
        fmt::format("cannot resume: the stopped job's {} was {}, and this one's is {}", name, before, value),
        fmt::format("repeat the stopped job's options, or {}", start_afresh));
  }
}

void restore_message(WorkList& work, const Journal& journal, const Format& format) {
  if (work.direction == Direction::encrypt) {
    Cipher& cipher = work.single->plan.cipher;
    const Cipher sealing = format.join(journal.header, work.direction, work.name).plan.cipher;
    cipher = work.rekeys ? Cipher::resealing(cipher, sealing) : sealing;
    work.manifest.entries[0].data = journal.header;
  }
  if (journal.header != work.entry(0).data) throw resume_refusal(work.name, "its header has changed");
  work.items[0].resumed = true;
  work.manifest.partial[0] = journal.done;
}

void restore_files(WorkList& work, const Manifest& progress, bool force) {
  const auto index = work.index_by_path();
  for (std::uint64_t i = 0; i < progress.entries.size(); ++i) {
    const Entry& recorded = progress.entries[i];
    const auto found = index.find(recorded.path);
    if (found == index.end() || !work.is_waiting_file(found->second)) continue;
    Entry& entry = work.manifest.entries[found->second];
    Item& item = work.items[found->second];
    const bool may_replace = work.direction == Direction::encrypt && force && !item.output_only;
    // A finished file needs only its proof. The rest of an unfinished one must come from the same version.
    const auto begun = progress.partial.find(i);
    const bool usable =
        begun == progress.partial.end() ? entry.size == recorded.size : entry.same_version(recorded);
    // Only writing a small file sets its mode.
    const bool has_old_mode = work.is_small(found->second) && entry.mode != recorded.mode;
    if (!usable || has_old_mode || (item.published && !may_replace)) continue;
    entry.data = recorded.data;
    item = {.resumed = true};
    if (begun != progress.partial.end()) work.manifest.partial[found->second] = begun->second;
  }
}

}  // namespace

void save_checkpoint(const JobSpec& spec, const JobKey& key, const WorkList& work, Staging& staging) {
  Journal journal{staging.id(), settings_of(spec), "", input_stamp(work), {}};
  if (work.single) {
    journal.header = work.entry(0).data;
    journal.done = work.written_units(0);
  } else {
    journal.settings["selection"] = work.selection.everything() ? "everything" : "list";
    staging.write("progress", seal_manifest(progress_of(work), key, "progress " + staging.id()));
  }
  staging.write("journal", write_journal(journal, key.key));
}

bool restore_checkpoint(const JobSpec& spec, const JobKey& key, WorkList& work, Staging& staging) {
  const std::optional<std::string> text = staging.read_journal();
  if (!text) return false;
  const Journal journal = parse_journal(*text, key.key, staging.path_of("journal").native());
  if (!staging.holds(journal.id)) return false;
  check_settings(spec, journal);
  const auto selection = journal.settings.find("selection");
  if (selection != journal.settings.end() && selection->second == "everything" &&
      !work.selection.everything()) {
    throw Error(ErrorKind::usage, spec.output.path.native(),
                "cannot resume: the stopped job took the whole tree, and this one takes a list",
                fmt::format("drop --files-from, or {}", start_afresh));
  }
  if (journal.input != input_stamp(work))
    throw resume_refusal(work.name, "it has changed since the job was stopped");
  try {
    work.single ? restore_message(work, journal, *key.format)
                : restore_files(work,
                                read_manifest(File::open(staging.path_of("progress"), O_RDONLY), key,
                                              "progress " + journal.id),
                                spec.output.force || spec.output.updates);
  } catch (const Error& error) {
    if (error.code() != ExitCode::wrong_key) throw work.single ? error : error.with_hint(start_afresh);
    throw Error(ErrorKind::wrong_key, spec.output.path.native(),
                "cannot resume: the stopped job had another context",
                fmt::format("repeat its --{}context, or {}", work.rekeys ? "new-" : "", start_afresh));
  }
  staging.adopt(journal.id);
  return true;
}

std::string stopped_job_id(const Staging& staging) try {
  return id_in_journal(staging.read_journal().value_or(""));
} catch (const Error&) {
  return "";  // a journal that cannot be read must not keep a job from starting afresh
}

Error resume_refusal(std::string_view input, std::string_view cause) {
  return {ErrorKind::cannot_resume, input, fmt::format("cannot resume: {}", cause),
          fmt::format("{}; in the raw format, take a new --iv too", start_afresh)};
}

}  // namespace aes_cluster
