#pragma once

// Where an encrypted tree keeps its manifest and its files.

#include "format/manifest.hpp"
#include "io/folder.hpp"

namespace aes_cluster {

constexpr const char* copy_through_links_hint =
    "use a copy of the tree that holds real files; cp -rL makes one";

// In an encrypted tree every file's name ends in .enc, but a folder may have any name. So the tree's own
// files get _ added to their names for as long as a folder has that name.
Path name_beside_folders(Path path);
// TREE/aes_cluster.manifest, by that rule.
Path manifest_path(const Path& tree);
File open_manifest(const Path& tree);

// Whether a folder of ciphertext holds parts, and so is no tree.
bool holds_parts(const Path& folder);

bool has_header(const File& file, std::string_view header);

// Whether a tree holds the very file that an entry describes, by its size and its header.
bool holds_file(const Folder& tree, const Entry& entry);

}  // namespace aes_cluster
