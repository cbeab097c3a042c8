#pragma once

#include "cli/commands.hpp"
#include "job/spec.hpp"

namespace aes_cluster {

// --per-node: one job on each node, by that node's ranks, and one report of them all. `pattern` is the job as
// the user wrote it, with {node} in its paths. Collective.
void run_on_each_node(const Invocation& call, const JobSpec& pattern);

// Throws if a path has {node} where that would not be replaced.
void refuse_idle_node_marks(const Arguments& arguments);

}  // namespace aes_cluster
