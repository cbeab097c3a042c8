#pragma once

#include "format/manifest.hpp"

namespace aes_cluster {

// As a cobblestone file. Its context starts with a NUL, which no --context can, then `purpose`.
std::string seal_manifest(const Manifest& manifest, const Key& key, std::string_view purpose,
                          std::string_view context);
Manifest read_manifest(const File& file, const Key& key, std::string_view purpose, std::string_view context);

// In an encrypted tree every file's name ends in .enc, but a folder may have any. So the manifest is
// aes_cluster.manifest, with _ added for as long as a folder has the name.
Path manifest_path(const Path& tree);

}  // namespace aes_cluster
