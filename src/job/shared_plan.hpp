#pragma once

#include "job/inputs/input.hpp"
#include "mpi/team.hpp"

namespace aes_cluster {

// What rank 0 has set up, and the other ranks need before the work.
struct SharedPlan {
  const JobSpec& spec;
  InputKind kind;
  Transport transport;
  JobKey& key;
  JobKey& old_key;  // of a rekey's input
  WorkList& work;
};

// Collective. Fills in the other ranks' keys, and the plan of a single message or a pack. A rank gets the
// user's key only where no other will do: for the files of a tree, and in the raw format.
void share_plan(const SharedPlan& plan, Team& team);

}  // namespace aes_cluster
