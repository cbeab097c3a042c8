#pragma once

#include "io/staging.hpp"
#include "job/spec.hpp"
#include "job/work_list.hpp"

namespace aes_cluster {

// A checkpoint is what a stopped job leaves for --resume: a journal and, for a tree, the progress of each
// file. Only rank 0 uses it. What it says is never trusted: the runner proves it against the input.
void save_checkpoint(const JobSpec& spec, const JobKey& key, const WorkList& work, Staging& staging);

// Takes over the stopped job, if there is one, and marks in `work` what it wrote. If that job was not this
// one, it throws and changes nothing on the disk.
bool restore_checkpoint(const JobSpec& spec, const JobKey& key, WorkList& work, Staging& staging);

// The ID of the partial output that an earlier job's journal names, if it can be told.
std::string stopped_job_id(const Staging& staging);

Error resume_refusal(std::string_view input, std::string_view cause);

}  // namespace aes_cluster
