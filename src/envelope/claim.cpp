#include "envelope/claim.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "archive/encrypted_tree.hpp"
#include "archive/interrupted_update.hpp"
#include "format/journal.hpp"
#include "format/part_layout.hpp"
#include "io/time_of_writing.hpp"
#include "keys/key_source.hpp"

namespace aes_cluster {
namespace {

// The names that a finished message may take.
std::vector<Path> targets_of(const OutputPlace& place) {
  if (place.form == Form::tree || place.form == Form::stream) return {};
  if (place.may_be_salvaged) return {place.spec.target(), place.spec.salvage_target()};
  return {place.spec.target()};
}

void check_targets_are_vacant(const OutputPlace& place) try {
  for (const Path& target : targets_of(place))
    check_vacant(target, place.spec.force && place.form == Form::file);
} catch (const Error& error) {
  if (place.form == Form::file || error.kind() != ErrorKind::exists) throw;
  throw error.with_hint("choose another name; not even --force replaces anything with parts");
}

// A job that was killed just after it published leaves its lock and its journal, which --resume clears away.
bool may_clear_leftovers(const OutputSpec& spec) {
  return spec.resume && link_status_of(spec.target()) && Staging::has_traces_of_a_job(spec.path);
}

const OutputPlace& checked_before_locking(const OutputPlace& place, const ProtectedPaths& paths) {
  const OutputSpec& spec = place.spec;
  if (place.form == Form::stream) paths.check_standard_output();
  if (place.form == Form::file && spec.named_as_folder) {
    paths.check(spec.path);
    check_vacant(spec.path, spec.force);
    throw Error(ErrorKind::usage, spec.path.native() + "/", "names a directory, but the output is one file",
                "give that file's own name");
  }
  for (const Path& target : targets_of(place)) {
    paths.check(target);
    if (spec.force) check_holds_no_key(target);
  }
  if (!may_clear_leftovers(spec)) check_targets_are_vacant(place);
  check_envelope_may_be_written(place, paths);
  return place;
}

// A tree that is added to has its envelope already.
void check_room_for_envelope(const OutputPlace& place, Console& console) {
  if (place.form != Form::tree || !link_status_of(place.spec.path) || is_empty_folder(place.spec.path))
    check_envelope_is_vacant(place, console);
}

// The files whose places the output may take, here or in a copy. No file of a tree is newer than its
// manifest, or than that of a killed update.
std::vector<Path> predecessors_of(const OutputPlace& place) {
  std::vector<Path> files{place.spec.envelope};
  for (const Path& path : {place.spec.target(), place.rekeyed_from}) {
    const Location data = path.empty() || place.holds_plaintext ? Location() : identify(path);
    if (data.kind == PathKind::tree) {
      files.insert(files.end(),
                   {manifest_path(path), find_next_manifest(path).value_or(""), data.envelope()});
    } else if (data.kind == PathKind::file || data.is_parts()) {
      std::ranges::copy(data.stored_files(), std::back_inserter(files));
      files.push_back(data.is_parts() ? data.envelope() : envelope_beside(path));
    }
  }
  return files;
}

void tell_of_folder(const OutputPlace& place, const FolderAbilities& abilities, Console& console) {
  if (!abilities.writes_in_place) {
    console.note(
        fmt::format("writing {} on one rank: its file system takes each file in order only, so a stopped "
                    "job starts again",
                    place.spec.path.native()));
  }
  if (place.holds_plaintext && !abilities.keeps_files_private) {
    console.warn(
        fmt::format("warning: {}: this file system does not keep permissions, so others may be able to read "
                    "the plaintext",
                    place.spec.path.native()));
  }
}

}  // namespace

void check_place(const OutputPlace& place, const ProtectedPaths& paths, Console& console) {
  check_targets_are_vacant(checked_before_locking(place, paths));
  check_room_for_envelope(place, console);
}

Claim::Claim(const OutputPlace& place, const ProtectedPaths& paths, Console& console)
    : place_(checked_before_locking(place, paths)),
      envelope_(place, console),
      staging_(place.spec.working_name(), paths, place.spec.resume, place.is_folder()),
      written_at_(time_of_writing(predecessors_of(place))) {
  if (staging_.found_leftovers()) {
    std::vector<Path> unnamed = staging_.leftover_partials(stopped_job_id());
    // A tree that fills an empty folder begins with a manifest that waits here.
    if (place.form == Form::tree && is_empty_folder(place.spec.path))
      unnamed.push_back(staging_.path_of("manifest"));
    envelope_.clear_up(unnamed);
  } else if (place.spec.recipients.given()) {
    envelope_.clear_up({});
  }
  tell_of_folder(place, staging_.abilities(), console);

  try {
    check_targets_are_vacant(place);  // the job that held the lock may have published meanwhile
  } catch (const Error&) {
    if (place.spec.resume && staging_.found_leftovers()) clear_useless_leftovers();
    throw;
  }
  for (const Path& target : targets_of(place)) check_can_replace(target);
  check_room_for_envelope(place, console);
}

void Claim::note_new_predecessors() { written_at_ = time_of_writing(predecessors_of(place_)); }

std::string Claim::stopped_job_id() const try {
  return id_in_journal(staging_.read_journal().value_or(""));
} catch (const Error&) {
  return "";  // a journal that cannot be read must not keep a job from starting afresh
}

void Claim::clear_useless_leftovers() {
  if (!has_stopped_job()) start_afresh();
}

PartialOutput Claim::partial(std::uint64_t size) const {
  return {.name = place_.spec.target(),
          .path = staging_.partial(),
          .lock = staging_.lock(),
          .in_order = in_order(),
          .ignores_case = staging_.abilities().ignores_case,
          .durable = place_.spec.sync,
          .holds_plaintext = place_.holds_plaintext,
          .written_at = written_at_,
          .size = size,
          .part_chunks = place_.form == Form::parts ? chunks_per_part(place_.spec.split_bytes) : 0};
}

void Claim::check_can_replace(const Path& target) const {
  if (staging_.abilities().replaces || !link_status_of(target)) return;
  throw Error(ErrorKind::unsupported, target.native(),
              "already exists, and this file system cannot replace a file in one step",
              "choose another --output");
}

void Claim::save_key_record(const OutputKey& key) {
  if (key.record.empty() || has_saved_key_) return;
  staging_.write("key", key.record);
  has_saved_key_ = true;
}

Path Claim::complete_tree(std::string_view manifest, std::string_view envelope,
                          const Metadata& metadata) const {
  envelope_.write_into(staging_.partial(), envelope, metadata, false);
  Path path = manifest_path(staging_.partial());
  naming(place_.spec.path.native(), [&] {
    write_whole(path, companion_of(path, "new"), bytes_of(manifest), metadata,
                {.durable = place_.spec.sync, .may_link = false});
  });
  return path;
}

void Claim::publish(const MessageWriter& writer, const FinishedMessage& message) {
  const Path partial = staging_.partial();
  Metadata metadata = message.metadata;
  if (!place_.holds_plaintext) metadata.modified = written_at_;
  writer.complete(message.size, message.header, message.coding, metadata,
                  [&] { envelope_.write_into(partial, message.envelope, metadata, false); });
  staging_.lock().check_now();

  const bool is_only_copy = message.is_only_copy;
  const FirstHeader header{message.header, message.target};
  try {
    envelope_.publish_with(partial, header, message.envelope, metadata, is_only_copy, [&] {
      staging_.publish_as(message.target, {.replace = place_.spec.force && place_.form == Form::file,
                                           .durable = place_.spec.sync});
    });
  } catch (const Error& error) {
    if (!is_only_copy || !link_status_of(partial) || !envelope_.is_saved(header)) throw;
    staging_.keep();
    const std::string envelope = envelope_.say_where(header);
    throw error.with_hint(fmt::format("the whole output is in {}; give it another name with mv{}{}",
                                      partial.native(), envelope.empty() ? "" : "; ", envelope));
  }
}

}  // namespace aes_cluster
