#pragma once

#include "tree/entry_maker.hpp"
#include "tree/work_list.hpp"

namespace aes_cluster {

// What a tree must not hold.
struct OwnPaths {
  Path key_file;  // empty for the usual one
  Path output;    // empty if it has no name
};

// Lists what the selection takes of a plaintext tree. It opens no file. An entry that cannot be listed fails.
WorkList scan_tree(const Folder& root, Selection selection, const OwnPaths& own, EntryMaker& entries);

// After the work: fails the files that were written, and the folders that gained names, after their turn.
// A folder may gain and lose names that are excluded, or that a list of files leaves out.
void find_later_changes(const Folder& root, WorkList& work, bool has_list);

}  // namespace aes_cluster
