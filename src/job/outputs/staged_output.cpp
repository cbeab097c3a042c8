#include "job/outputs/staged_output.hpp"

#include <fmt/core.h>

#include "format/part_layout.hpp"
#include "io/file_system.hpp"
#include "job/checkpoint.hpp"
#include "keys/key_source.hpp"
#include "mpi/serialize.hpp"

namespace aes_cluster {

OutputTraits StagedOutput::traits() const {
  return {.in_order = in_order_,
          .stored = true,
          .resumable = spec_.sync && !in_order_,
          .part_units = spec_.split_bytes != 0 ? chunks_per_part(spec_.split_bytes) : unbounded,
          .stripe_bytes = spec_.striping.bytes};
}

std::string StagedOutput::describe() const { return serialize(partial_, lock_ ? lock_->holder() : ""); }

bool StagedOutput::join(const std::string& description) {
  std::string holder;
  deserialize(description, partial_, holder);
  lock_.emplace(spec_.path, holder);
  return spec_.dry_run || link_status_of(partial_);
}

bool StagedOutput::has_unfinished_job() const {
  return staging_ && staging_->holds(stopped_job_id(*staging_));
}

void StagedOutput::checkpoint() {
  save_key_record();
  save_checkpoint(context_.spec, context_.key, work_, *staging_);
}

void StagedOutput::save_key_record() {
  if (context_.envelope.key_record.empty() || has_saved_key_) return;
  staging_->write("key", context_.envelope.key_record);
  has_saved_key_ = true;
}

void StagedOutput::stage(const ProtectedPaths& paths) {
  envelope_.claim(paths);
  if (spec_.dry_run) return;
  staging_.emplace(spec_.path, paths, spec_.resume, as_folder_);
  if (staging_->found_leftovers()) {
    envelope_.clear_up(staging_->leftover_partials(stopped_job_id(*staging_)));
  } else if (spec_.recipients.given()) {
    envelope_.clear_up({});
  }
  lock_.emplace(spec_.path, staging_->lock().holder());
  in_order_ = !staging_->abilities().writes_in_place;
  if (in_order_) {
    context_.console.note(
        fmt::format("writing {} on one rank: its file system takes each file in order only, so a stopped "
                    "job starts again",
                    spec_.path.native()));
  }
  if (context_.spec.operation == Operation::decrypt && !staging_->abilities().keeps_files_private) {
    context_.console.warn(
        fmt::format("warning: {}: this file system does not keep permissions, so others may be able to read "
                    "the plaintext",
                    spec_.path.native()));
  }
}

void StagedOutput::stage_message(const ProtectedPaths& paths, const std::vector<Path>& targets) {
  for (const Path& target : targets) {
    paths.check(target);
    if (spec_.force) check_holds_no_key(target);
  }
  const auto check_targets = [&] {
    try {
      for (const Path& target : targets) check_vacant(target, spec_.force && !as_folder_);
    } catch (const Error& error) {
      if (!as_folder_ || error.kind() != ErrorKind::exists) throw;
      throw error.with_hint("choose another name; not even --force replaces anything with parts");
    }
  };
  // A job that was killed just after it published leaves its lock and its journal, which --resume clears
  // away.
  const bool may_clear_leftovers =
      spec_.resume && link_status_of(spec_.target()) && Staging::has_traces_of_a_job(spec_.path);
  if (!may_clear_leftovers) check_targets();
  stage(paths);
  try {
    check_targets();  // the job that held the lock may have published meanwhile
  } catch (const Error&) {
    if (may_clear_leftovers) clear_useless_leftovers();
    throw;
  }
  for (const Path& target : targets) check_can_replace(target);
  envelope_.check_vacant();
}

void StagedOutput::check_can_replace(const Path& target) const {
  if (!staging_ || staging_->abilities().replaces || !link_status_of(target)) return;
  throw Error(ErrorKind::unsupported, target.native(),
              "already exists, and this file system cannot replace a file in one step",
              "choose another --output");
}

bool StagedOutput::take_over_stopped_job() {
  const bool has_recipients = spec_.recipients.given();
  if (!spec_.resume || in_order_ || (has_recipients && !StagedOutput::has_unfinished_job())) return false;
  try {
    if (!restore_checkpoint(context_.spec, context_.key, work_, *staging_)) return false;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::wrong_key || has_recipients == name_exists(staging_->path_of("key")))
      throw;
    throw Error(ErrorKind::usage, spec_.path.native(),
                fmt::format("cannot resume: the stopped job had {}recipients", has_recipients ? "no " : ""),
                "repeat the stopped job's options, or run without --resume to start afresh");
  }
  partial_ = staging_->partial();
  return true;
}

void StagedOutput::clear_useless_leftovers() {
  if (staging_ && !staging_->holds(stopped_job_id(*staging_))) start_afresh();
}

void StagedOutput::start_afresh() {
  staging_->start_afresh(stopped_job_id(*staging_));
  partial_ = staging_->partial();
}

std::unique_ptr<Writer> StagedOutput::open_writer(const WriteRequest& request, WrittenFile written,
                                                  const StoreOpener& open_store) const {
  if (request.only_reads()) {
    const StoreMaker maker = [uncached = request.access == Access::read_back,
                              reader = request.stores.for_reading()](File file) {
      if (uncached && !is_on_local_disk(file)) file.drop_cache();
      return reader(std::move(file));
    };
    return make_comparing_writer(open_store(O_RDONLY, maker), unbounded, request.mismatch);
  }
  const bool guarded = request.access == Access::rewrite;
  written.in_order = in_order_;
  written.reads_too = guarded;
  const auto way = request.stores.for_writing(File::open(folder_of(partial_), O_PATH), written);
  return make_store_writer(open_store(way.flags, way.maker), *lock_, guarded ? request.mismatch : nullptr);
}

std::unique_ptr<ItemReader> StagedOutput::read_message(std::unique_ptr<Store> store) const {
  std::string header(work_.entry(0).data.size(), '\0');
  if (!header.empty()) store->read(0, writable_bytes(header));
  if (header != work_.entry(0).data) throw read_back_error(name_of(0));
  return std::make_unique<StoreReader>(std::move(store), unbounded, [] { return false; });
}

void StagedOutput::finish_file(File file, std::uint64_t size, Metadata metadata, bool sync) const {
  if (const std::uint64_t found = size_of(file.status()); found != size) {
    throw Error(ErrorKind::failure, file.name(),
                fmt::format("has {} bytes, though {} were written", found, size),
                "something else changed it, or the file system lost a write; run the job again");
  }
  metadata.drops_inherited_acl = work_.direction == Direction::decrypt;
  set_metadata(file, metadata);
  if (sync) file.sync();
  file.close();
}

void StagedOutput::publish_message(const Path& target, bool replace) {
  lock_->check_now();
  const FirstHeader header{work_.entry(0).data, target};
  try {
    envelope_.publish_with(partial_, header, work_.single->metadata, [&] {
      staging_->publish_as(target, {.replace = replace, .durable = spec_.sync});
    });
  } catch (const Error& error) {
    if (!work_.is_pipe() || !link_status_of(partial_) || !envelope_.is_saved(header)) throw;
    staging_->keep();  // a pipe cannot be read again
    const std::string envelope = envelope_.say_where(header);
    throw error.with_hint(fmt::format("the whole output is in {}; give it another name with mv{}{}", partial_,
                                      envelope.empty() ? "" : "; ", envelope));
  }
  staging_.reset();
}

}  // namespace aes_cluster
