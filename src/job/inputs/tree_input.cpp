#include "job/inputs/tree_input.hpp"

#include "format/encrypted_tree.hpp"
#include "format/plain_file.hpp"

namespace aes_cluster {

std::unique_ptr<ItemReader> read_plain_file(File file, const Entry& entry, const StoreMaker& maker) {
  wait_until_changes_show(entry.modified, entry.changed);
  std::unique_ptr<PosixStore> store = maker(std::move(file));
  const File& opened = store->file();
  return std::make_unique<StoreReader>(std::move(store), entry.size, [&entry, &opened] {
    check_is_unchanged(opened, entry);
    return false;
  });
}

// The tags show any change to the bytes that are read, so only the header and the size need a check.
std::unique_ptr<ItemReader> read_encrypted_file(File file, const Entry& entry, std::string_view header,
                                                const StoreMaker& maker, bool any_size) {
  if (!has_header(file, header)) {
    throw Error(
        ErrorKind::damaged, file.name(),
        "is not the file that the manifest lists: it was swapped or replaced, or its header is damaged",
        "restore it from another copy of the tree; decrypt --salvage does without its header");
  }
  const std::uint64_t size = any_size ? size_of(file.status()) : entry.encrypted_size();
  std::unique_ptr<PosixStore> store = maker(std::move(file));
  const File& opened = store->file();
  return std::make_unique<StoreReader>(std::move(store), size, [size, &opened] {
    if (size_of(opened.status()) != size) throw changed_error(opened.name());
    return false;
  });
}

}  // namespace aes_cluster
