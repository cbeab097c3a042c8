#pragma once

// What an update refuses before it changes anything.

#include <span>

#include "io/console.hpp"
#include "tree/reconcile.hpp"

namespace aes_cluster {

// Throws if what the update would lose looks like an accident: a file system is no longer mounted in the
// input, data has become a link to the outside, or more than half of the tree's files would go.
void check_for_accidents(const WorkList& work, const Reconciliation& update);

// A path that is gone from the input is how --files-from names what to delete, so with `deletes` that is no
// failure if the tree has it. Any other slip in the list is thrown, so that it does not leave a sound tree
// marked as incomplete. `states` are the manifests whose names count as the tree's.
void check_the_list(WorkList& work, std::span<const Manifest* const> states, const Path& output,
                    bool deletes);

// With a list, --delete removes only what that names. This tells of the other files whose originals are gone.
void warn_of_gone_files_outside_the_list(const WorkList& work, const Published& published, Console& console);

}  // namespace aes_cluster
