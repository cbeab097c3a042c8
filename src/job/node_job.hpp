#pragma once

// One node's job under --per-node.
//
// When such a run stops or fails, some nodes may have finished. --resume must not fail there, nor take
// whatever has the output's name for that node's work. So it checks that the output has the form and the key
// that were asked for, and verifies it against the original.

#include "job/job.hpp"

namespace aes_cluster {

// As run_job, for the ranks of one node.
JobResult run_node_job(const JobSpec& spec, Team& team, Console& console, const Gpus& gpus, KeyHolder& keys,
                       const JobWatcher& watcher);

// A sender cannot open their own envelope. So a node that has encrypted to recipients keeps a key record,
// OUTPUT.aes_cluster-finished, until this is called on its first rank, once every node has finished.
void forget_finished_job(const JobSpec& spec);

}  // namespace aes_cluster
