#pragma once

// Anyone can encrypt to a public key, so a tree or a pack that has an envelope may be hostile though it
// authenticates. check_structure keeps every tree's entries inside it. These add what a user's own trees need
// not bear.

#include "format/encrypted_tree.hpp"
#include "io/console.hpp"
#include "io/folder.hpp"
#include "job/work_list.hpp"

namespace aes_cluster {

bool may_be_a_strangers(const Path& data, const JobKey& key);

// Reads any tree's manifest, and checks its structure. A stranger's may list only so much more than the tree
// really holds, so that a small tree cannot ask for much memory or time.
Manifest read_tree_manifest(const Folder& tree, const File& manifest, const JobKey& key);

// Clears the set-ID bits, and a pack's ACLs and capabilities. It warns of those, and of links that lead out
// of the tree.
void disarm(WorkList& work, Console& console);

}  // namespace aes_cluster
