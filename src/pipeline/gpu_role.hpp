#pragma once

#include <cstdint>

#include "core/range.hpp"

namespace aes_cluster {

// Whether a GPU is worth starting for a job that the cores have begun, and for what.
enum class GpuRole {
  none,
  helps,       // the cores are the limit, so one of them feeds the GPU and the others go on
  takes_over,  // the storage is the limit, so the GPU does the cipher and the cores rest
};

// How one rank's work has gone so far.
struct Pace {
  double seconds = 0;
  double cpu_seconds = 0;
  std::uint64_t bytes = 0;               // done in that time
  std::uint64_t bytes_left = unbounded;  // not known for a pipe
};

// What does not change during the job.
struct Circumstances {
  unsigned cores = 1;
  unsigned ranks_on_node = 1;
  bool cores_copy = true;  // they copy or compare the output, whichever does the cipher
};

GpuRole gpu_role(const Pace& pace, const Circumstances& circumstances);
using GpuJudge = decltype(&gpu_role);

}  // namespace aes_cluster
