#pragma once

// Where an encrypted tree keeps its manifest and its files.

#include "format/manifest.hpp"
#include "io/folder.hpp"
#include "message/item_reader.hpp"

namespace aes_cluster {

constexpr const char* copy_through_links_hint =
    "use a copy of the tree that holds real files; cp -rL makes one";

// In an encrypted tree every file's name ends in .enc, but a folder may have any name. So the tree's own
// files get _ added to their names for as long as a folder has that name.
Path name_beside_folders(Path path);
// TREE/aes_cluster.manifest, by that rule.
Path manifest_path(const Path& tree);
File open_manifest(const Path& tree);

inline bool is_encrypted_file(std::string_view path, const FileStatus& status) {
  return S_ISREG(status.st_mode) && path.ends_with(".enc");
}

bool has_header(const File& file, std::string_view header);

// Whether a tree has a file of the right size, or a folder, under the name of such an entry.
bool seems_to_hold(const Folder& tree, const Entry& entry);
// Whether a tree holds the very file that an entry describes, by its size and its header.
bool holds_file(const Folder& tree, const Entry& entry);

// Reads one file of a tree, and holds it to its entry. With `any_size`, what a short file lacks reads as
// zeros.
std::unique_ptr<ItemReader> read_encrypted_file(File file, const Entry& entry, std::string_view header,
                                                const StoreMaker& maker, bool any_size);

}  // namespace aes_cluster
