#pragma once

// A manifest as it is stored: encrypted, in a file.

#include "format/manifest.hpp"

namespace aes_cluster {

constexpr const char* copy_through_links_hint =
    "use a copy of the tree that holds real files; cp -rL makes one";

// In an encrypted tree every file's name ends in .enc, but a folder may have any name. So the manifest is
// aes_cluster.manifest, with _ added for as long as a folder has that name.
Path manifest_path(const Path& tree);
File open_manifest(const Path& tree);

// `purpose` is "manifest", or "progress ID" for the progress of a stopped job.
std::string seal_manifest(const Manifest& manifest, const JobKey& key, std::string_view purpose);
Manifest read_manifest(const File& file, const JobKey& key, std::string_view purpose);

}  // namespace aes_cluster
