#include "archive/encrypted_tree.hpp"

namespace aes_cluster {

Path name_beside_folders(Path path) {
  for (;; path += "_") {
    const auto status = link_status_of(path);
    if (!status || !S_ISDIR(status->st_mode)) return path;
  }
}

Path manifest_path(const Path& tree) { return name_beside_folders(tree / "aes_cluster.manifest"); }

File open_manifest(const Path& tree) {
  const Path path = manifest_path(tree);
  const auto status = link_status_of(path);
  if (!status) {
    throw Error(ErrorKind::missing, path.native(), "the manifest is missing",
                "check that this is an encrypted tree; without the manifest, decrypt --salvage restores it "
                "from its files");
  }
  if (S_ISREG(status->st_mode)) return File::open(path, O_RDONLY | O_NOFOLLOW);
  if (!S_ISLNK(status->st_mode)) throw damaged_manifest(path.native());
  throw Error(ErrorKind::unsupported, path.native(),
              "is a symbolic link, and those are never followed in a tree", copy_through_links_hint);
}

bool has_header(const File& file, std::string_view header) {
  return first_bytes(file, header.size()) == header;
}

bool seems_to_hold(const Folder& tree, const Entry& entry) {
  const auto status = entry.kind <= EntryKind::file ? tree.status_of(entry.encrypted_path()) : std::nullopt;
  if (!status || !entry.is_file()) return status && S_ISDIR(status->st_mode);
  return S_ISREG(status->st_mode) && size_of(*status) == entry.encrypted_size();
}

bool holds_file(const Folder& tree, const Entry& entry) {
  return seems_to_hold(tree, entry) &&
         has_header(tree.open_as_owner(entry.encrypted_path(), O_RDONLY), entry.data);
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
