#pragma once

#include "io/console.hpp"
#include "io/folder.hpp"
#include "tree/work_list.hpp"

namespace aes_cluster {

// Holds a folder against what a pack keeps besides contents: modes, owners, times, hard links, attributes and
// ACLs. An entry that differs fails, unless it has failed already.
//
// The folder may be a copy, and unpacking cannot always restore all of that. An entry that is exactly what
// this user's --unpack would make of it only gets a warning.
void compare_pack_metadata(WorkList& work, const Folder& root, Console& console);

}  // namespace aes_cluster
