#pragma once

#include "io/folder.hpp"
#include "job/work_list.hpp"

namespace aes_cluster {

// Fails each entry whose name in the output would be another's, with an error that names both. An entry for
// which `is_published` holds keeps its name, and otherwise the first one does.
void fail_colliding_names(WorkList& work, bool ignores_case,
                          const std::function<bool(std::uint64_t index)>& is_published);

// For a name that turned out to be taken in a new tree: this file system treats two names as one by some rule
// of its own.
Error collision_in(const Folder& tree, const WorkList& work, std::uint64_t index);

}  // namespace aes_cluster
