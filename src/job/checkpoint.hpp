#pragma once

#include "job/items.hpp"
#include "tree/published_tree.hpp"

namespace aes_cluster {

// A checkpoint is what a stopped job leaves for --resume: a journal and, for a tree, the progress of each
// file. Only rank 0 uses it. What it says is never trusted: the runner proves it against the input.
void save_checkpoint(const Items& items, const JobKeys& keys, Claim& claim);

// Under --resume, takes over the stopped job, if there is one, marks in the list what it wrote, and returns
// true. If that job was not this one, it throws and changes nothing on the disk. Otherwise it clears away
// what earlier jobs left.
//
// The way out of such a refusal is to run without --resume. That is open neither to an update nor to a job
// that adds to a published tree, so these start afresh instead. `tree` is null for a single message.
bool resume_or_start_afresh(const Items& items, const JobKey& key, Claim& claim, const TreePlan* tree,
                            Console& console);

Error resume_refusal(std::string_view input, std::string_view cause);

}  // namespace aes_cluster
