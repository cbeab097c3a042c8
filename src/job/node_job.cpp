#include "job/node_job.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "envelope/envelope_file.hpp"
#include "envelope/key_holder.hpp"
#include "format/part_layout.hpp"
#include "io/folder.hpp"
#include "io/publish.hpp"

namespace aes_cluster {
namespace {

Path record_path(const JobSpec& spec) { return companion_of(spec.output.working_name(), "finished"); }

// Offers one key, as the user's own.
class OnlyKey final : public KeyHolder {
 public:
  explicit OnlyKey(const Key& key) : key_(key) {}

  bool has_own_key() override { return true; }
  bool has_identities() override { return false; }
  FoundKey own_key(bool /*may_create*/) override { return {key_}; }
  EnvelopeContents contents_of(const std::string& /*envelope*/, const std::string& name) override {
    throw Error(ErrorKind::wrong_key, name, "is the envelope of another job", "");
  }
  FoundKey new_key() override { throw std::logic_error("verify needs no new key"); }
  std::vector<std::string> recipients() override { return {}; }
  KeyRecord job_key() override { throw std::logic_error("verify needs no new key"); }

 private:
  Key key_;
};

// A pipe cannot be read again, and a range cannot be verified.
bool may_have_finished(const JobSpec& spec, const Error& error) {
  if (error.kind() != ErrorKind::exists || spec.input.range) return false;
  const Location input = identify(spec.input.path);
  return (input.kind == PathKind::file || input.is_folder()) && name_exists(spec.output.target());
}

// It also lists the checksums that the finished job did not get to.
JobSpec verification_of(const JobSpec& job, Team& team) {
  JobSpec spec = job;
  spec.operation = Operation::verify;
  spec.input = {.path = job.input.path,
                .files_from = job.input.files_from,
                .exclusions = job.input.exclusions,
                .follows_links = job.input.follows_links,
                .against = job.output.target()};
  if (job.operation == Operation::encrypt) {
    std::swap(spec.input.path, spec.input.against);
    spec.keys.identities.clear();
    spec.keys.envelope = job.output.envelope;  // for the checksums
  }
  spec.output = {};
  spec.output.dry_run = job.output.dry_run;
  spec.output.public_mode = job.output.public_mode;
  for (Path* list : {&spec.checksums, &spec.plaintext_checksums}) {
    bool is_there = false;
    team.lead([&] { is_there = name_exists(*list); });
    team.share(is_there);
    if (is_there) list->clear();
  }
  return spec;
}

bool has_the_asked_parts(const OutputSpec& output) {
  const Path parts = output.target();
  const auto first = status_of(parts / part_name(0));
  const std::uint64_t full =
      cobblestone_header_bytes + chunks_per_part(output.split_bytes) * sealed_chunk_bytes;
  return first && (name_exists(parts / part_name(1)) ? size_of(*first) == full : size_of(*first) <= full);
}

// verify passes a tree and a pack alike, and parts of any size.
void check_form(const JobSpec& spec) {
  const Location input = identify(spec.input.path);
  const Location target = identify(spec.output.target());
  bool fits = !target.is_folder();
  if (spec.operation == Operation::decrypt) {
    fits = target.is_folder() == (spec.input.unpacks || input.is_tree());
  } else if (spec.output.split_bytes != 0) {
    fits = has_the_asked_parts(spec.output);
  } else if (input.is_folder() && !spec.input.packs) {
    fits = target.is_tree();
  }
  if (!fits)
    throw Error(ExitCode::usage, "it was made with another choice of --pack, --unpack or --split", "");
}

// An envelope does not show whom it is for, so only the record can tell.
KeyRecord finished_record(const JobSpec& spec, KeyHolder& keys) {
  if (!name_exists(record_path(spec)))
    throw Error(ExitCode::usage, "no unfinished run has left a record of whom it is for", "");
  return read_key_record(record_path(spec), keys.recipients(), keys.own_key(false).key);
}

// The record is about to be removed, and may hold the last copy of the key.
void secure_envelope(const JobSpec& spec, const std::string& bytes, Console& console) {
  const Location target = identify(spec.output.target());
  const Path envelope = spec.output.envelope.empty() ? target.envelope() : spec.output.envelope;
  if (name_exists(envelope)) {
    if (read_envelope(envelope) == bytes) return;
    throw Error(ErrorKind::exists, envelope.native(), "has changed since this node finished",
                "move it away, and --resume writes it again; use rewrap only after the whole run is done");
  }
  if (spec.output.dry_run) return;
  const FileStatus data = File::open(target.first_header().name, O_PATH).status();
  const Path temporary = companion_of(envelope, "new");
  remove_tree(temporary);
  write_whole(envelope, temporary, bytes_of(bytes),
              envelope_metadata({.mode = data.st_mode, .group = data.st_gid}), {.may_link = false});
  console.warn(fmt::format("warning: {}: was missing, and has been written again", envelope.native()));
}

// `exists` is the error that the job itself has ended with.
JobResult verify_finished(const JobSpec& spec, const Error& exists, Team& team, Console& console,
                          const Gpus& gpus, KeyHolder& keys) {
  std::optional<KeyRecord> record;
  JobResult result;
  try {
    std::optional<OnlyKey> sealing_key;
    team.lead([&] {
      check_form(spec);
      if (spec.output.recipients.given()) record = finished_record(spec, keys);
      if (spec.operation == Operation::encrypt)
        sealing_key.emplace(record ? record->job_key : keys.own_key(false).key);
    });
    result = run_job(verification_of(spec, team), team, console, gpus, sealing_key ? &*sealing_key : &keys);
    team.lead([&] {
      if (!result.failures.empty()) throw Error(result.failures.front());
    });
  } catch (const SharedError& error) {
    if (error.code() == ExitCode::stopped) throw;
    throw SharedError(
        {ErrorKind::exists, spec.output.target().native(),
         fmt::format("already exists, and does not pass as this job's output: {}", error.what()),
         exists.hint()});
  }
  team.lead([&] {
    if (record) secure_envelope(spec, record->envelope, console);
  });
  if (!spec.output.dry_run)
    console.note(
        fmt::format("{} was finished already, and has been verified", spec.output.target().native()));
  result.resumed_bytes = result.bytes;
  result.space = 0;
  return result;
}

}  // namespace

JobResult run_node_job(const JobSpec& spec, Team& team, Console& console, const Gpus& gpus, KeyHolder& keys,
                       const JobWatcher& watcher) {
  try {
    JobResult result = run_job(spec, team, console, gpus, &keys, watcher);
    team.lead([&] {
      if (result.key_record.empty() || !result.failures.empty() || spec.output.updates) return;
      write_whole(record_path(spec), bytes_of(result.key_record), 0600, {.replace = true});
    });
    return result;
  } catch (const SharedError& error) {
    bool is_there = false;
    team.lead([&] { is_there = may_have_finished(spec, error); });
    team.share(is_there);
    if (!is_there) throw;
    if (spec.output.resume) return verify_finished(spec, error, team, console, gpus, keys);
    throw SharedError(
        error.with_hint(error.hint() + "; if an earlier run finished this node, --resume verifies it"));
  }
}

void forget_finished_job(const JobSpec& spec) {
  if (spec.output.recipients.given() && !spec.output.dry_run) remove_tree(record_path(spec));
}

}  // namespace aes_cluster
