#pragma once

#include "archive/contents.hpp"
#include "io/console.hpp"
#include "io/folder.hpp"

namespace aes_cluster {

// An update replaces a tree's files one by one, and its manifest last. If it was killed in between, the next
// manifest still stands beside the tree. This then amends the manifest, so that each file is listed in
// the state that it has, old or new. It changes nothing on the disk.
void allow_for_interrupted_update(const Folder& tree, const JobKey& key, Contents& contents,
                                  Console& console);

}  // namespace aes_cluster
