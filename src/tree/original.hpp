#pragma once

#include "io/console.hpp"
#include "tree/sieve.hpp"

namespace aes_cluster {

// For verify --against: holds the names in an original folder against the work list, and adds a failure for
// each difference. An entry whose original is left out gets Action::accept, and so is authenticated and no
// more.
void compare_names(const Folder& original, WorkList& work, Console& console);

// Of the entries whose originals have changed during the job, drops the folders in which only what is
// excluded may have come and gone.
std::vector<std::uint64_t> without_harmless_changes(const Folder& original, WorkList& work,
                                                    std::vector<std::uint64_t> changed);

}  // namespace aes_cluster
