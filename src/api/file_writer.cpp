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
  const Message message = key_.format->begin();
  header_ = message.header;
  plan_ = message.plan;
  set_input_size(plan_, size.value_or(0), name_);
  claim_.start_afresh();
  file_.emplace(claim_.partial(size ? plan_.output_size() : unbounded)).create();

  stores_ = stores_for_a_call(spec_.sync, size.value_or(0));
  forecast_ = stores_.forecast("", spec_.path);
  writer_ = file_->open({0, Access::write, stores_, nullptr});
  writer_->put(0, bytes_of(message.header));
}

SealedOutput FileWriter::output() const {
  return {plan_, *writer_, forecast_, claim_.in_order(), name_, settings_.should_stop};
}

void FileWriter::write_all(std::vector<Piece<ConstBytes>> pieces, CallerStream stream) {
  seal_all(std::move(pieces), stream, output());
  publish();
}

void FileWriter::append(Located<ConstBytes> data) {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  try {
    if (!data.residence.on_host())
      throw Error(ExitCode::usage, "a writer takes host memory only; aes_cluster_write_file takes any");

    const std::uint64_t before = plan_.input_bytes;
    set_input_size(plan_, before + data.bytes.size(), name_);
    const Range whole{before / chunk_bytes, plan_.input_bytes / chunk_bytes};
    seal_chunks(Pieces<ConstBytes>({{before - tail_.size(), {tail_}}, {before, data}}), on_the_cpu,
                RangeSet(whole), output());
    if (!whole.empty()) tail_.clear();
    const ConstBytes rest = data.bytes.last(plan_.input_bytes % chunk_bytes - tail_.size());
    tail_.insert(tail_.end(), rest.begin(), rest.end());
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

void FileWriter::seal_tail() {
  if (failure_) std::rethrow_exception(failure_);

  const std::uint64_t last = plan_.input_bytes / chunk_bytes;
  seal_chunks(Pieces<ConstBytes>({{last * chunk_bytes, {tail_}}}), on_the_cpu, RangeSet({last, last + 1}),
              output());
}

void FileWriter::finish() {
  seal_tail();
  publish();
}

void FileWriter::finish_as(const Path& path) {
  check_outside_trees(path, &key_);
  seal_tail();
  const Claim::FinishedMessage message = close();
  file_->complete(message.size, message.header, Coding::plain, message.metadata, [] {});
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
  if (spec_.sync) writer_->sync();
  writer_->close();
  writer_.reset();
  if (settings_.should_stop && settings_.should_stop()) throw stopped_by_caller(name_);
  const Metadata metadata = prepare_access(claim_.staging().partial(), spec_.path, console_);
  return {spec_.path, header_, plan_.output_size(), metadata, key_.envelope, !file_->has_size()};
}

void FileWriter::publish() {
  claim_.publish(*file_, close());
  if (spec_.recipients.given()) share_acl(spec_.path, envelope_path_of(claim_.place()), console_);
}

}  // namespace aes_cluster
