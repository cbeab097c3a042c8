#include "format/encrypted_tree.hpp"

#include "io/parts.hpp"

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

bool holds_parts(const Path& folder) {
  if (link_status_of(manifest_path(folder))) return false;
  const auto first = status_of(folder / part_name(0));
  return (first && S_ISREG(first->st_mode)) || folder_of(folder / "").extension() == ".parts";
}

bool has_header(const File& file, std::string_view header) {
  return first_bytes(file, header.size()) == header;
}

bool holds_file(const Folder& tree, const Entry& entry) {
  const auto status = tree.status_of(entry.encrypted_path());
  return status && S_ISREG(status->st_mode) && size_of(*status) == entry.encrypted_size() &&
         has_header(tree.open_as_owner(entry.encrypted_path(), O_RDONLY), entry.data);
}

}  // namespace aes_cluster
