#pragma once

#include "tree/commit.hpp"
#include "tree/pack_extras.hpp"

namespace aes_cluster {

// Gives the files of a pack their further names in `tree`. Where the file system refuses, each name gets a
// copy.
void make_hard_links(const TreeBuild& build, const Folder& tree, PackExtras& extras);

}  // namespace aes_cluster
