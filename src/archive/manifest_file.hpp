#pragma once

// A manifest as it is stored: encrypted, in a file.

#include "archive/encrypted_tree.hpp"

namespace aes_cluster {

// `purpose` is "manifest", or "progress ID" for the progress of a stopped job.
std::string seal_manifest(const Manifest& manifest, const JobKey& key, std::string_view purpose);
// A stop signal does not interrupt this, since a commit that has begun reads manifests.
Manifest read_manifest(const File& file, const JobKey& key, std::string_view purpose,
                       std::uint64_t most_entries = unbounded);

// The manifest of a tree that this user adds to. Its structure is checked, but it may have any size.
Manifest read_own_manifest(const File& file, const JobKey& key);

}  // namespace aes_cluster
