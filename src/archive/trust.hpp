#pragma once

// Anyone can encrypt to a public key, so a tree or a pack that has an envelope may be hostile though it
// authenticates. check_structure keeps every tree's entries inside it. These add what a user's own trees need
// not bear.

#include "archive/contents.hpp"
#include "archive/encrypted_tree.hpp"
#include "archive/location.hpp"
#include "io/console.hpp"
#include "io/folder.hpp"

namespace aes_cluster {

bool may_be_a_strangers(const Location& data, const JobKey& key);

// Reads any tree's manifest, and checks its structure. A stranger's may list only so much more than the tree
// really holds, so that a small tree cannot ask for much memory or time.
Manifest read_tree_manifest(const Folder& tree, const File& manifest, const JobKey& key);

// Whether a tree with those of the manifest's entries for which `stays` holds is sure to be within those
// limits.
bool is_within_a_strangers_limits(const Manifest& manifest,
                                  const std::function<bool(std::uint64_t index)>& stays);

// The first file that would run with more rights than its user has, by a set-ID bit or a capability.
std::optional<std::uint64_t> first_privileged_file(const Contents& contents);

// Decides what rights the entries get when they are restored. A stranger's lose their set-ID bits, ACLs and
// capabilities. It warns of those, and of a stranger's links that lead out of the tree.
void limit_rights(Contents& contents, Console& console);
// That last warning alone.
void warn_of_outward_links(const Contents& contents, Console& console);

}  // namespace aes_cluster
