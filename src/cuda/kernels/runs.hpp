#pragma once

// A run is what one launch of a kernel does. These functions turn a task into runs.

#include <vector>

#include "cuda/kernels/ctr_lane.hpp"
#include "cuda/kernels/gcm_lane.hpp"

namespace aes_cluster::kernels {

// The kernel counts in 32 bits and makes no carry. So a new run starts wherever the counter reaches a
// multiple of 2^31.
std::vector<CtrRun> ctr_runs(const Task& task, const u8* input, u8* output);

GcmRun gcm_run(const Task& task, const u8* input, u8* output);

}  // namespace aes_cluster::kernels
