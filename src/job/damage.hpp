#pragma once

#include "job/items.hpp"

namespace aes_cluster {

// For a job that went past damage, on rank 0. Prints each damaged range. The damaged files of a tree fail,
// and the error that sums up a single message's damage is returned.
std::optional<Error> list_damage(const Items& items, const std::map<std::uint64_t, RangeSet>& damaged,
                                 Console& console);

}  // namespace aes_cluster
