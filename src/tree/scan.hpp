#pragma once

#include "tree/entry_maker.hpp"
#include "tree/work_list.hpp"

namespace aes_cluster {

// Lists what the selection takes of a plaintext tree. It opens no file. An entry that cannot be listed fails,
// and the tree must not hold the key in use; `key_file` is empty for the usual one.
WorkList scan_tree(const Folder& root, Selection selection, const Path& key_file, EntryMaker& entries);

// After the work: fails the files that were written, and the folders that gained names, after their turn.
// With a list of files, a folder may gain names that the list leaves out.
void find_later_changes(const Folder& root, WorkList& work, bool has_list);

}  // namespace aes_cluster
