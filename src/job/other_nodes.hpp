#pragma once

// What the ranks find under one path. On node-local disks, each node has its own.

#include "io/file.hpp"
#include "mpi/team.hpp"

namespace aes_cluster {

// Collective. Throws if any rank has something else than rank 0 under this path, since a job would pass that
// over. A rank may have nothing there, or an empty folder.
void refuse_other_nodes_data(Team& team, const Path& path, const std::string& hint);

// Collective, under --per-node. Throws if the first ranks of two nodes would write to the same place. Each
// rank gives its own paths, of which some may be empty.
void refuse_shared_outputs(Team& team, const std::vector<Path>& paths);

}  // namespace aes_cluster
