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

// Refuses links to the outside that come with no file. They look like the data, as a snapshot in a model
// cache does, and their archive would hold none. A list may well add only links to a published tree, so
// `scan_tree` lets a part of a folder pass, and a job that makes a new archive asks again.
void check_has_more_than_links(const WorkList& work);

// After the work: fails the files that were written, and the folders that gained names, after their turn.
// A folder may gain and lose names that are excluded, or that a list of files leaves out.
void find_later_changes(const Folder& root, WorkList& work, bool has_list);

}  // namespace aes_cluster
