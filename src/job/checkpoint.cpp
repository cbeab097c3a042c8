#include "job/checkpoint.hpp"

#include <fmt/core.h>

#include "archive/manifest_file.hpp"
#include "core/openssl.hpp"
#include "format/journal.hpp"

#include "job/leftovers.hpp"

namespace aes_cluster {
namespace {

constexpr const char* start_afresh = "run without --resume to start afresh";

// The options that shape the output.
std::map<std::string, std::string> settings_of(const JobSpec& spec) {
  const auto& range = spec.input.range;
  return {
      {"command", name_of(spec.operation)},
      {"format", name_of(spec.keys.format.kind)},
      {"cipher", spec.keys.format.cipher != RawCipher::aes_ctr ? name_of(spec.keys.format.cipher) : "none"},
      {"iv", spec.keys.format.kind == FormatKind::raw ? to_hex(spec.keys.format.iv) : "none"},
      {"range", range ? fmt::format("{}:{}", range->begin, range->size()) : "none"},
      {"split", spec.output.split_bytes != 0 ? std::to_string(spec.output.split_bytes) : "none"},
      {"compression", spec.compression.wanted ? "zstd" : "none"}};
}

std::string input_stamp(const WorkList& work) {
  return work.is_message() ? work.stamp : "a tree" + sha256_hex(work.header);
}

// A stamp begins with the inode's number, which some file systems draw anew at each mount. The proof of the
// finished work does not need it.
bool is_the_same_input(std::string_view recorded, std::string_view now) {
  return recorded.substr(recorded.find(' ') + 1) == now.substr(now.find(' ') + 1);
}

Manifest progress_of(const Items& items) {
  const WorkList& work = items.work;
  Manifest progress;
  for (std::uint64_t i = 0; i < work.size(); ++i) {
    if (!work.has_partial_output(i)) continue;
    if (work.manifest.partial.contains(i) || work.leftovers.contains(i))
      progress.partial[progress.entries.size()] = items.saved_units(i);
    progress.entries.emplace_back(work.entry(i)).data = headers_to_record(work, i);
  }
  return progress;
}

void check_settings(const JobSpec& spec, const WorkList& work, std::map<std::string, std::string> recorded) {
  for (const auto& [name, value] : settings_of(spec)) {
    const std::string& before = recorded.emplace(name, "none").first->second;
    if (before == value) continue;
    if (name == "compression") {
      throw Error(
          ErrorKind::usage, spec.output.path.native(),
          fmt::format("cannot resume: the stopped job {}", spec.compression.wanted
                                                               ? "did not compress, and this one would"
                                                               : "compressed, and this one would not"),
          fmt::format("{} --compress, or {}", spec.compression.wanted ? "drop" : "repeat", start_afresh));
    }
    throw Error(
        ErrorKind::usage, spec.output.path.native(),
        fmt::format("cannot resume: the stopped job's {} was {}, and this one's is {}", name, before, value),
        fmt::format("repeat the stopped job's options, or {}", start_afresh));
  }
  if (recorded["exclusions"] == "some" && !work.selection.has_patterns() && !spec.output.updates) {
    throw Error(ErrorKind::usage, spec.output.path.native(),
                "cannot resume: the stopped job excluded some files, and this one would take them",
                fmt::format("repeat its --exclude and --exclude-from, or {}", start_afresh));
  }
  if (recorded["links"] == "followed" && !spec.input.follows_links && !spec.output.updates) {
    throw Error(ErrorKind::usage, spec.output.path.native(),
                "cannot resume: the stopped job followed symbolic links, and this one would not",
                fmt::format("repeat --follow-links, or {}", start_afresh));
  }
  if (recorded["selection"] == "everything" && !work.selection.everything()) {
    throw Error(ErrorKind::usage, spec.output.path.native(),
                "cannot resume: the stopped job took the whole tree, and this one takes a list",
                fmt::format("drop --files-from, or {}", start_afresh));
  }
}

void restore_message(const Items& items, const Journal& journal, const Format& format) {
  WorkList& work = items.work;
  if (items.spec.compression.wanted) {
    // Only a header shows the stopped job's context.
    static_cast<void>(
        format.join(journal.header.substr(0, cobblestone_header_bytes), Direction::encrypt, work.name));
    work.leftovers[0] = {journal.header, journal.done.size() / slab_units};
    return;
  }
  std::string& header = work.manifest.entries[0].data;
  if (writes_ciphertext(items.spec.operation))
    header = format.join(journal.header, Direction::encrypt, work.name).header;
  if (journal.header != header) throw resume_refusal(work.name, "its header has changed");
  work.items[0].state = State::begun;
  work.manifest.partial[0] = journal.done;
}

void restore_files(const Items& items, const Manifest& progress, bool may_replace) {
  WorkList& work = items.work;
  const auto index = work.manifest.index_by_path();
  for (std::uint64_t i = 0; i < progress.entries.size(); ++i) {
    const Entry& recorded = progress.entries[i];
    const auto found = index.find(recorded.path);
    if (found == index.end() || !work.is_pending_file(found->second)) continue;
    const Entry& entry = work.entry(found->second);
    Item& item = work.items[found->second];
    if (item.is_published() && (!may_replace || item.action == Action::authenticate)) continue;

    // A finished file needs only its proof. The rest of an unfinished one must come from the same version.
    const auto begun = progress.partial.find(i);
    const bool is_finished = begun == progress.partial.end();
    const bool usable = is_finished ? entry.size == recorded.size : entry.same_version(recorded);
    // Only writing a small file sets its mode.
    if (!usable || (work.is_small(found->second) && entry.mode != recorded.mode)) continue;
    if (item.is_published()) item.action = Action::change;
    if (!is_finished && items.spec.compression.wanted) {
      work.take_output(found->second, {});
      item.state = State::created;
      work.leftovers[found->second] = {recorded.data, begun->second.size() / slab_units};
      continue;
    }
    work.take_output(found->second, recorded);
    item.state = is_finished ? State::written : State::begun;
    if (!is_finished) work.manifest.partial[found->second] = begun->second;
  }
}

void restore(const Items& items, const JobKey& key, const Journal& journal, const Staging& staging,
             const TreePlan* tree) {
  const JobSpec& spec = items.spec;
  const WorkList& work = items.work;
  check_settings(spec, work, journal.settings);
  if (!is_the_same_input(journal.input, input_stamp(work)))
    throw resume_refusal(work.name, "it has changed since the job was stopped");
  try {
    if (tree == nullptr) return restore_message(items, journal, *key.format);
    restore_files(
        items,
        read_manifest(File::open(staging.path_of("progress"), O_RDONLY), key, "progress " + journal.id),
        tree->reconciliation.policy().replaces());
  } catch (const Error& error) {
    if (error.code() != ExitCode::wrong_key) throw work.is_message() ? error : error.with_hint(start_afresh);
    throw Error(ErrorKind::wrong_key, spec.output.path.native(),
                "cannot resume: the stopped job had another context",
                fmt::format("repeat its --{}context, or {}", spec.operation == Operation::rekey ? "new-" : "",
                            start_afresh));
  }
}

bool take_over_stopped_job(const Items& items, const JobKey& key, Claim& claim, const TreePlan* tree,
                           Console& console) {
  const OutputSpec& output = items.spec.output;
  Staging& staging = claim.staging();
  const bool has_recipients = output.recipients.given();
  if (!output.resume || claim.in_order() || (has_recipients && !claim.has_stopped_job())) return false;
  const std::optional<std::string> text = staging.read_journal();
  if (!text) return false;
  if (is_journal_of_another_version(*text)) {
    console.note(
        fmt::format("{}: another release began this job, so it starts afresh", output.path.native()));
    return false;
  }

  try {
    const Journal journal = parse_journal(*text, key.key, staging.path_of("journal").native());
    if (!staging.holds(journal.id)) return false;
    restore(items, key, journal, staging, tree);
    staging.adopt(journal.id);
    return true;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::wrong_key || has_recipients == name_exists(staging.path_of("key"))) throw;
    throw Error(ErrorKind::usage, output.path.native(),
                fmt::format("cannot resume: the stopped job had {}recipients", has_recipients ? "no " : ""),
                fmt::format("repeat the stopped job's options, or {}", start_afresh));
  }
}

}  // namespace

void save_checkpoint(const Items& items, const JobKeys& keys, Claim& claim) {
  const WorkList& work = items.work;
  Staging& staging = claim.staging();
  if (claim.place().form == Form::parts)
    sync_folder(File::open(staging.partial(), O_RDONLY | O_DIRECTORY, claim.place().spec.target()));
  claim.save_key_record(keys.output);

  Journal journal{staging.id(), settings_of(items.spec), "", input_stamp(work), {}};
  if (work.is_message()) {
    journal.header = headers_to_record(work, 0);
    journal.done = items.saved_units(0);
  } else {
    journal.settings["selection"] = work.selection.everything() ? "everything" : "list";
    if (work.selection.has_patterns()) journal.settings["exclusions"] = "some";
    if (items.spec.input.follows_links) journal.settings["links"] = "followed";
    staging.write("progress", seal_manifest(progress_of(items), keys.main(), "progress " + staging.id()));
  }
  staging.write("journal", write_journal(journal, keys.main().key));
}

bool resume_or_start_afresh(const Items& items, const JobKey& key, Claim& claim, const TreePlan* tree,
                            Console& console) {
  try {
    if (take_over_stopped_job(items, key, claim, tree, console)) return true;
  } catch (const Error& error) {
    if (tree == nullptr || !(tree->adds_to_published || items.spec.output.updates)) throw;
    console.note(fmt::format("{}; this job starts afresh", error.what()));
  }
  claim.start_afresh();
  return false;
}

Error resume_refusal(std::string_view input, std::string_view cause) {
  return {ErrorKind::cannot_resume, input, fmt::format("cannot resume: {}", cause),
          fmt::format("{}; in the raw format, take a new --iv too", start_afresh)};
}

}  // namespace aes_cluster
