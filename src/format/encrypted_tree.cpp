#include "format/encrypted_tree.hpp"

namespace aes_cluster {

Path manifest_path(const Path& tree) {
  for (Path path = tree / "aes_cluster.manifest";; path += "_") {
    const auto status = link_status_of(path);
    if (!status || !S_ISDIR(status->st_mode)) return path;
  }
}

File open_manifest(const Path& tree) {
  const Path path = manifest_path(tree);
  const auto status = link_status_of(path);
  if (!status) {
    throw Error(
        ErrorKind::missing, path.native(), "the manifest is missing",
        "check that this is an encrypted tree; without the manifest, each .enc file still decrypts alone");
  }
  if (!S_ISLNK(status->st_mode)) return File::open(path, O_RDONLY | O_NOFOLLOW);
  throw Error(ErrorKind::unsupported, path.native(),
              "is a symbolic link, and those are never followed in a tree", copy_through_links_hint);
}

bool has_header_of(const File& file, const Entry& entry) {
  return first_bytes(file, entry.data.size()) == entry.data;
}

bool holds_file(const Folder& tree, const Entry& entry) {
  const auto status = tree.status_of(entry.encrypted_path());
  return status && S_ISREG(status->st_mode) && size_of(*status) == entry.encrypted_size() &&
         has_header_of(tree.open_as_owner(entry.encrypted_path(), O_RDONLY), entry);
}

}  // namespace aes_cluster
