#include "job/outputs/tree_output.hpp"

#include <fmt/core.h>

#include <unordered_set>

#include "io/file_system.hpp"
#include "job/outputs/name_collisions.hpp"
#include "mpi/serialize.hpp"

namespace aes_cluster {

class TreeOutput::WholeFileWriter final : public Writer {
 public:
  WholeFileWriter(const TreeOutput& tree, std::uint64_t index)
      : tree_(tree), index_(index), file_(tree.create_file(index, O_WRONLY)) {
    if (tree.work_.extents_of(index) != nullptr && !tree.in_order_)
      file_.resize(tree.work_.entry(index).size);
  }

  void put(std::uint64_t offset, ConstBytes bytes) override {
    tree_.lock_->check();
    file_.write_at(offset, bytes);
  }
  void close() override {
    set_metadata(file_, tree_.metadata_of(tree_.work_.entry(index_)));
    if (tree_.syncs_each_) file_.sync();
    file_.close();
    if (tree_.in_order_)
      wait_until_stored(Path(tree_.partial_) / tree_.work_.output_path(index_), file_.name());
  }

 private:
  const TreeOutput& tree_;
  std::uint64_t index_;
  File file_;
};

Error TreeOutput::name_taken_error() const {
  const bool encrypts = context_.spec.operation == Operation::encrypt;
  const char* const other_way = encrypts ? ", or bring a finished one up to date with --update"
                                : context_.spec.operation == Operation::decrypt
                                    ? ", or add some files to a folder with --files-from"
                                    : "";
  return {ErrorKind::exists, spec_.path.native(), "already exists",
          spec_.updates ? "choose another name; --update changes only an encrypted tree"
          : spec_.resume
              ? fmt::format("choose another name{}; --resume adds only to an incomplete tree that was made "
                            "from this input",
                            other_way)
              : fmt::format(
                    "choose another name, or complete an incomplete tree with --resume{}; not even --force "
                    "replaces anything with a tree",
                    other_way)};
}

void TreeOutput::claim(ProtectedPaths& paths) {
  const Path& input = context_.spec.input.path;
  paths.check(spec_.path);
  paths.check(companion_of(spec_.path, "incomplete"));
  try {
    ProtectedPaths output;
    output.add(spec_.path, "the output");
    output.check(input / ".");
  } catch (const Error&) {
    throw Error(ErrorKind::usage, input.native(), "the input lies inside the output, " + spec_.path.native(),
                "choose another --output");
  }
  const auto status = status_of(spec_.path);
  if (link_status_of(spec_.path) &&
      !(is_asked_to_add() && status && S_ISDIR(status->st_mode) && may_complete()))
    throw name_taken_error();
  stage(paths);
  if (!link_status_of(spec_.path)) envelope_.check_vacant();
}

void TreeOutput::prepare() {
  if (link_status_of(spec_.path)) {
    if (is_asked_to_add()) published_tree_.emplace(spec_.path);
    if (!published_tree_ || !mark_published_items()) {
      clear_useless_leftovers();
      throw name_taken_error();
    }
  }
  fail_colliding_names(work_, staging_ && staging_->abilities().ignores_case,
                       [&](std::uint64_t index) { return is_published(index); });
  if (!staging_) return;
  const bool resumed = take_over_partial_tree();
  if (!resumed) {
    start_afresh();
    if (mkdir(partial_.c_str(), 0700) != 0) throw file_error(spec_.path.native(), "create it");
  }
  open_partial_tree();
  if (resumed) remove_unwanted_files();
  make_folders(resumed);
}

std::optional<FileStatus> TreeOutput::published_status_of(std::uint64_t index) const try {
  return published_tree_->status_of(work_.output_path(index));
} catch (const Error&) {
  return std::nullopt;  // that item alone fails, when it is created
}

bool TreeOutput::take_over_partial_tree() try { return take_over_stopped_job(); } catch (const Error&) {
  // The way out of a refusal is to run without --resume, and that cannot complete a published tree.
  if (!published_tree_) throw;
  return false;
}

void TreeOutput::open_partial_tree() {
  partial_tree_.emplace(partial_, spec_.path);
  // A network file system need not pass syncfs on to its servers.
  syncs_each_ = spec_.sync && !is_on_local_disk(partial_tree_->file());
}

void TreeOutput::make_folders(bool resumed) {
  std::unordered_set<std::string_view> absent;
  for (std::uint64_t i = 1; i < work_.size(); ++i) {
    const Entry& entry = work_.entry(i);
    // What a failed folder holds cannot be written. The folder's own failure stands for all of it.
    if (absent.contains(parent_of(entry.path)) && !work_.items[i].output_only)
      work_.items[i].state = Item::State::skipped;
    try {
      if (work_.is_wanted(i, EntryKind::folder) && !partial_tree_->make_folder(entry.path) && !resumed)
        throw collision_in(*partial_tree_, work_, i);
    } catch (const Error& error) {
      if (fails_every_item(error)) throw;
      work_.fail(i, error);
    }
    if (entry.kind == EntryKind::folder && work_.items[i].skipped()) absent.insert(entry.path);
  }
}

// Leaves in the partial tree only the folders that are wanted, and the files that the list has as written.
void TreeOutput::remove_unwanted_files() const {
  const auto key_of = [&](const std::string& path, bool is_folder) {
    return (staging_->abilities().ignores_case ? fold_case(path) : path) + (is_folder ? "/" : "");
  };
  std::unordered_set<std::string> wanted;
  for (std::uint64_t i = 0; i < work_.size(); ++i) {
    const bool is_folder = work_.is_wanted(i, EntryKind::folder);
    if (is_folder ||
        (work_.is_wanted(i, EntryKind::file) && !work_.items[i].published && !work_.written_units(i).empty()))
      wanted.insert(key_of(work_.output_path(i), is_folder));
  }
  for (const std::string& path : salvaged_) wanted.insert(key_of(path, false));
  const auto visit = [&](const std::string& path, const FileStatus& status) {
    const bool is_folder = S_ISDIR(status.st_mode);
    const bool stays = (is_folder || S_ISREG(status.st_mode)) && wanted.contains(key_of(path, is_folder));
    if (!stays) partial_tree_->remove(path);
    if (stays && is_folder) partial_tree_->make_folder(path);  // which opens it to its owner again
    return stays;
  };
  partial_tree_->walk(visit, [](const std::string& /*path*/, const Error& error) { throw error; });
}

std::string TreeOutput::describe() const {
  return serialize(StagedOutput::describe(), published_tree_.has_value());
}

bool TreeOutput::join(const std::string& description) {
  std::string staged;
  bool completing = false;
  deserialize(description, staged, completing);
  if (!StagedOutput::join(staged)) return false;
  if (completing) published_tree_.emplace(spec_.path);
  if (!spec_.dry_run) open_partial_tree();
  return true;
}

File TreeOutput::create_file(std::uint64_t index, int flags) const try {
  return partial_tree_->open(work_.output_path(index), flags | O_CREAT | O_EXCL);
} catch (const Error& error) {
  if (error.system_cause() != EEXIST) throw;
  throw collision_in(*partial_tree_, work_, index);
}

File TreeOutput::open_written(std::uint64_t index, int flags) const {
  return (work_.items[index].published ? published_tree_ : partial_tree_)
      ->open_as_owner(work_.output_path(index), flags);
}

std::unique_ptr<Writer> TreeOutput::open(const WriteRequest& request) {
  const std::uint64_t index = request.index;
  if (work_.items[index].output_only) return nullptr;
  std::unique_ptr<Writer> writer = open_file(request);
  const Extents* const extents = work_.extents_of(index);
  if (extents == nullptr) return writer;
  const std::uint64_t size = work_.entry(index).size;
  // A file that must be written in order cannot have holes.
  const RangeSet zeros = request.only_reads()
                             ? holes_to_compare(open_written(index, O_RDONLY), *extents, size)
                         : in_order_ ? extents->holes(size)
                                     : RangeSet();
  return make_sparse_writer(std::move(writer), *extents, zeros);
}

std::unique_ptr<Writer> TreeOutput::open_file(const WriteRequest& request) {
  const std::uint64_t index = request.index;
  if (request.access == Access::create_whole) return std::make_unique<WholeFileWriter>(*this, index);
  const std::uint64_t size = work_.output_size(index);
  // Every way of writing but the plain one would take disk blocks for the holes of a sparse file.
  const Stores stores =
      work_.extents_of(index) != nullptr ? Stores{.durable = request.stores.durable} : request.stores;
  return open_writer({index, request.access, stores, request.mismatch}, {size, true},
                     [&](int flags, const StoreMaker& maker) {
                       if (request.access == Access::create) {
                         File file = create_file(index, flags);
                         if (!in_order_) file.resize(size);
                         return maker(std::move(file));
                       }
                       File file = open_written(index, flags);
                       if (const std::uint64_t found = size_of(file.status()); found != size)
                         throw request.mismatch(std::min(found, size));
                       return maker(std::move(file));
                     });
}

Metadata TreeOutput::metadata_of(const Entry& entry) const {
  const bool decrypting = work_.direction == Direction::decrypt;
  const bool keeps_set_id = decrypting || entry.kind == EntryKind::folder;
  return {entry.mode & (keeps_set_id ? 07777U : 01777U), entry.modified, entry.owner, entry.group, decrypting,
          work_.pack && work_.pack->gives_owners};
}

void TreeOutput::finish(std::uint64_t index) {
  if (work_.items[index].published) return;
  finish_file(partial_tree_->open_as_owner(work_.output_path(index), O_RDONLY), work_.output_size(index),
              metadata_of(work_.entry(index)), syncs_each_);
}

void TreeOutput::sync() {
  if (spec_.sync) partial_tree_->sync_all();
}

void TreeOutput::restart(std::uint64_t index, const Error& error) {
  if (const auto refusal = work_.items[index].published ? refusal_to_replace(index, error) : std::nullopt)
    return work_.fail(index, *refusal);
  // What is encrypted again gets a new salt, so it must get a new file too.
  partial_tree_->remove(work_.output_path(index));
  work_.start_again(index);
}

void TreeOutput::finish_folders(const Folder& tree, const std::deque<Entry>& entries,
                                const std::function<bool(std::uint64_t index)>& is_wanted) {
  const bool local = is_on_local_disk(tree.file());
  // The deepest go first, since a folder may be closed to its own owner.
  for (std::uint64_t i = entries.size(); i-- > 0;) {
    if (entries[i].kind != EntryKind::folder || !is_wanted(i)) continue;
    const File folder = tree.open(entries[i].path, O_RDONLY | O_DIRECTORY);
    set_metadata(folder, metadata_of(entries[i]));
    finish_folder(i, folder);
    if (spec_.sync && !local) sync_folder(folder);
  }
  if (spec_.sync) tree.sync_all();
}

void TreeOutput::publish(const std::optional<Error>& /*damage*/) {
  lock_->check_now();
  if (!work_.failures.empty()) {
    remove_unwanted_files();
    // A file system that changes the spelling of names makes a wanted file look unwanted.
    for (std::uint64_t i = 0; i < work_.size(); ++i) {
      if (work_.is_wanted(i, EntryKind::file) && !work_.items[i].published &&
          !partial_tree_->status_of(work_.output_path(i)))
        work_.fail(i, file_error(name_of(i), "find it under the name that it was given", ENOENT));
    }
  }
  assemble();
  staging_->discard();
  partial_tree_.reset();
  staging_.reset();
}

}  // namespace aes_cluster
