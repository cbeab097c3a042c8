#pragma once

// Where an encrypted tree keeps its manifest and its files.

#include "format/manifest.hpp"
#include "io/folder.hpp"

namespace aes_cluster {

constexpr const char* copy_through_links_hint =
    "use a copy of the tree that holds real files; cp -rL makes one";

// In an encrypted tree every file's name ends in .enc, but a folder may have any name. So the manifest is
// aes_cluster.manifest, with _ added for as long as a folder has that name.
Path manifest_path(const Path& tree);
File open_manifest(const Path& tree);

// Whether an encrypted file starts with its entry's header.
bool has_header_of(const File& file, const Entry& entry);

// Whether a tree holds the very file that an entry describes, by its size and its header.
bool holds_file(const Folder& tree, const Entry& entry);

}  // namespace aes_cluster
