#pragma once

// What an update refuses before it changes anything.

#include "io/console.hpp"
#include "tree/work_list.hpp"

namespace aes_cluster {

// Throws if the update would delete a whole tree because its input is empty. A file system that is not
// mounted looks like that, and so does a new one with only its lost+found.
void check_input_is_not_empty(const WorkList& work, const Manifest& published, const Path& output);

// A path that is gone from the input is how --files-from names what to delete, so with `deletes` that is no
// failure. Any other slip in the list is thrown, so that it does not leave a sound tree marked as incomplete.
void check_the_list(WorkList& work, const Manifest& published, const Path& output, bool deletes,
                    Console& console);

}  // namespace aes_cluster
