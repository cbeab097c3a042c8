#pragma once

#include <cstdint>
#include <functional>

namespace aes_cluster {

// Calls `action` for each index below `count`, on several threads if there are many. It is meant for one
// quick system call on each file of a tree, for which more threads than the default gain nothing.
void for_each_in_parallel(std::uint64_t count, const std::function<void(std::uint64_t index)>& action,
                          unsigned thread_limit = 8);

}  // namespace aes_cluster
