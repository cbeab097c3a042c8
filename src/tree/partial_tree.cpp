#include "tree/partial_tree.hpp"

#include "archive/encrypted_tree.hpp"
#include "io/file_system.hpp"

namespace aes_cluster {

class PartialTree::WholeFileWriter final : public Writer {
 public:
  WholeFileWriter(const PartialTree& tree, std::uint64_t index)
      : tree_(tree), index_(index), file_(tree.create_file(index, O_WRONLY)) {
    if (tree.work_.extents_of(index) != nullptr && !tree.partial_.in_order)
      file_.resize(tree.work_.entry(index).size);
  }

  void put(std::uint64_t offset, ConstBytes bytes) override {
    tree_.partial_.lock.check();
    file_.write_at(offset, bytes);
  }
  void close() override {
    set_metadata(file_, tree_.metadata_of(tree_.work_.entry(index_)));
    if (tree_.syncs_each_) file_.sync();
    file_.close();
    if (tree_.partial_.in_order)
      wait_until_stored(Path(tree_.partial_.path) / tree_.path_of(index_), file_.name());
  }

 private:
  const PartialTree& tree_;
  std::uint64_t index_;
  File file_;
};

PartialTree::PartialTree(PartialOutput partial, const WorkList& work)
    : partial_(std::move(partial)),
      work_(work),
      names_{!partial_.holds_plaintext, partial_.ignores_case},
      folder_(partial_.path, partial_.name),
      // A network file system need not pass syncfs on to its servers.
      syncs_each_(partial_.durable && !is_on_local_disk(folder_.file())) {
  if (partial_.adds_to_published) published_.emplace(partial_.name);
}

// With its holes.
std::uint64_t PartialTree::size_of_output(std::uint64_t index) const {
  return names_.is_encrypted ? work_.entry(index).encrypted_size() : work_.entry(index).size;
}

std::unique_ptr<ItemReader> PartialTree::read_back(std::uint64_t index, std::string_view header,
                                                   const StoreMaker& maker) {
  return read_encrypted_file(open_written(index, O_RDONLY), work_.entry(index), header, maker, false);
}

std::unique_ptr<ItemReader> PartialTree::read_unfinished(std::uint64_t index, const StoreMaker& maker) {
  return read_with_zeros(open_written(index, O_RDONLY | O_CREAT), maker);
}

void PartialTree::cut(std::uint64_t index, std::uint64_t size) {
  if (size_of(open_written(index, O_PATH).status()) <= size) return;
  File file = open_written(index, O_WRONLY);
  file.resize(size);
  file.close();
}

File PartialTree::create_file(std::uint64_t index, int flags) const try {
  return folder_.open(path_of(index), flags | O_CREAT | O_EXCL);
} catch (const Error& error) {
  if (error.system_cause() != EEXIST) throw;
  throw collision_in(folder_, work_, names_, index);
}

File PartialTree::open_written(std::uint64_t index, int flags) const {
  return (work_.items[index].is_published() ? *published_ : folder_).open_as_owner(path_of(index), flags);
}

std::unique_ptr<Writer> PartialTree::open(const WriteRequest& request) {
  const std::uint64_t index = request.index;

  std::unique_ptr<Writer> writer = open_file(request);
  const Extents* const extents = work_.extents_of(index);
  if (extents == nullptr) return writer;
  const std::uint64_t size = work_.entry(index).size;
  if (request.only_reads())
    return make_sparse_comparison(std::move(writer), *extents, size, open_written(index, O_RDONLY));
  // A file that must be written in order cannot have holes.
  return make_sparse_writer(std::move(writer), *extents, size, partial_.in_order);
}

std::unique_ptr<Writer> PartialTree::open_file(const WriteRequest& request) {
  const std::uint64_t index = request.index;
  if (request.access == Access::create_whole) return std::make_unique<WholeFileWriter>(*this, index);
  const std::uint64_t size = size_of_output(index);
  // Every way of writing but the plain one would take disk blocks for the holes of a sparse file.
  const Stores stores =
      work_.extents_of(index) != nullptr ? Stores{.durable = request.stores.durable} : request.stores;
  const auto open_store = [&](int flags, const StoreMaker& maker) {
    const bool is_new = request.access == Access::create;
    const bool has_size = request.most_bytes == 0;  // one that is being compressed has none yet
    File file = is_new ? create_file(index, flags) : open_written(index, flags);
    if (has_size && is_new && !partial_.in_order) file.resize(size);
    if (has_size && !is_new) {
      if (const std::uint64_t found = size_of(file.status()); found != size)
        throw request.mismatch(std::min(found, size));
    }
    return maker(std::move(file));
  };
  return partial_.open({index, request.access, stores, request.mismatch, request.most_bytes}, {size, true},
                       open_store);
}

Metadata PartialTree::metadata_of(const Entry& entry) const {
  const bool decrypting = partial_.holds_plaintext;
  const bool keeps_set_id = decrypting || entry.kind == EntryKind::folder;
  return {entry.mode & (keeps_set_id ? 07777U : 01777U),
          decrypting ? entry.modified : partial_.written_at,
          entry.owner,
          entry.group,
          decrypting,
          work_.extras.gives_owners};
}

void PartialTree::finish(std::uint64_t index) {
  if (work_.items[index].is_published()) return;
  partial_.finish_file(folder_.open_as_owner(path_of(index), O_RDONLY), size_of_output(index),
                       metadata_of(work_.entry(index)), syncs_each_);
}

void PartialTree::sync() {
  if (partial_.durable) folder_.sync_all();
}

}  // namespace aes_cluster
