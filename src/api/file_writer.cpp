#include "api/file_writer.hpp"

#include "api/saved_access.hpp"
#include "archive/tree_member.hpp"

namespace aes_cluster {
namespace {

// This comes before the claim, whose lock would lie in the tree.
OutputPlace place_of(const FileSettings& settings) {
  for (const Path& path : {settings.output.path, settings.output.envelope})
    check_outside_trees(path, nullptr);
  return {.spec = settings.output, .key_file = settings.keys.key_file};
}

}  // namespace

FileWriter::FileWriter(FileSettings settings, std::optional<std::uint64_t> size)
    : settings_(std::move(settings)),
      console_(settings_.warn),
      claim_(place_of(settings_), protected_keys(settings_.keys, spec_.recipients), console_),
      key_(key_to_write(settings_, console_)) {
  check_outside_trees(spec_.path, &key_);
  Message message = key_.format->begin();
  set_input_size(message.plan, size.value_or(0), spec_.path.native());
  claim_.start_afresh();
  const PartialOutput place = claim_.partial(size ? message.plan.output_size() : unbounded);
  output_ = begin_file(file_.emplace(place), place, message, settings_.should_stop);
}

void FileWriter::write_all(std::vector<Piece<ConstBytes>> pieces, CallerStream stream) {
  seal_all(std::move(pieces), stream, output_);
  publish();
}

void FileWriter::append(Located<ConstBytes> data) {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  try {
    if (!data.residence.on_host())
      throw Error(ExitCode::usage, "a writer takes host memory only; aes_cluster_write_file takes any");

    Plan& plan = output_.message.plan;
    const std::uint64_t before = plan.input_bytes;
    set_input_size(plan, before + data.bytes.size(), output_.name);
    const Range whole{before / chunk_bytes, plan.input_bytes / chunk_bytes};
    seal_chunks(Pieces<ConstBytes>({{before - tail_.size(), {tail_}}, {before, data}}), on_the_cpu,
                RangeSet(whole), output_);
    if (!whole.empty()) tail_.clear();
    const ConstBytes rest = data.bytes.last(plan.input_bytes % chunk_bytes - tail_.size());
    tail_.insert(tail_.end(), rest.begin(), rest.end());
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

void FileWriter::seal_tail() {
  if (failure_) std::rethrow_exception(failure_);

  const std::uint64_t last = output_.message.plan.input_bytes / chunk_bytes;
  seal_chunks(Pieces<ConstBytes>({{last * chunk_bytes, {tail_}}}), on_the_cpu, RangeSet({last, last + 1}),
              output_);
}

void FileWriter::finish() {
  seal_tail();
  publish();
}

void FileWriter::finish_as(const Path& path) {
  check_outside_trees(path, &key_);
  seal_tail();
  const Claim::FinishedMessage message = close();
  file_->complete(message.size, message.header, message.coding, message.metadata, [] {});
  const Publishing how{.durable = spec_.sync, .may_link = false};
  const Path envelope = envelope_beside(path);
  check_vacant(path, false);
  if (spec_.recipients.given()) {
    write_whole(envelope, companion_of(envelope, "new-" + new_id()), bytes_of(key_.envelope),
                envelope_metadata(message.metadata), how);
  }
  claim_.staging().publish_as(path, how);
}

Claim::FinishedMessage FileWriter::close() {
  if (spec_.sync) output_.writer->sync();
  output_.writer->close();
  output_.writer.reset();
  if (settings_.should_stop && settings_.should_stop()) throw stopped_by_caller(output_.name);
  const Metadata metadata = prepare_access(claim_.staging().partial(), spec_.path, console_);
  const Message& message = output_.message;
  return {spec_.path, message.header, message.plan.output_size(),
          metadata,   key_.envelope,  !file_->has_size()};
}

void FileWriter::publish() {
  claim_.publish(*file_, close());
  if (spec_.recipients.given()) share_acl(spec_.path, envelope_path_of(claim_.place()), console_);
}

}  // namespace aes_cluster
