#pragma once

// What an encrypted tree says that it holds, and which entries of a tree or a pack a job takes.

#include "format/envelope.hpp"
#include "io/console.hpp"
#include "io/folder.hpp"
#include "job/spec.hpp"
#include "job/work_list.hpp"

namespace aes_cluster {

// From the manifest. Under --salvage, the files stand in for one that is missing or damaged.
WorkList list_encrypted_tree(const Folder& tree, const InputSpec& spec, const JobKey& key, Console& console);

// By which the tree's key is known. Under --salvage, the headers of some files count too.
FirstHeader first_header_of_tree(const Folder& tree, const InputSpec& spec);

// Skips what --files-from leaves out, and fails what is wanted but was never encrypted.
void select_entries(WorkList& work, const InputSpec& spec);

}  // namespace aes_cluster
