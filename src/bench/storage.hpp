#pragma once

// The storage's ceiling: how fast the ranks can copy a file that no cache holds, with no cipher.

#include "bench/bench.hpp"
#include "mpi/team.hpp"

namespace aes_cluster {

// Where no groups are named, several ranks measure the storage, and not rank 0's cache.
BenchSettings with_groups_for(BenchSettings settings, int ranks);

// Collective. Rank 0 gets the rows, if the settings want this group. Unless it is `required`, a folder that
// the ranks do not share is only noted.
BenchReport measure_storage(const BenchSettings& settings, Team& team, bool required);

}  // namespace aes_cluster
