#pragma once

// What each rank has measured, on its way to rank 0.

#include "cli/core_use.hpp"
#include "job/job.hpp"
#include "timing/timing_log.hpp"

namespace aes_cluster {

struct Gathered {
  JobReport job;
  PhaseSeconds longest{};       // over the ranks
  PhaseSeconds lane_seconds{};  // of all ranks together
  std::vector<CoreUse> core_use;
  std::uint64_t produced_bytes = 0;  // the plaintext that has gone to the output, without an earlier job's
  std::uint64_t cipher_bytes = 0;    // of all passes, and so more than the job's size if some were read again
  std::uint64_t gpu_bytes = 0;       // those of them that a GPU did
  std::string gpu;                   // the name of one that worked
  std::string gpu_failure;           // the first rank's that has one
};

// `start_ns` is when the first rank started. Any thread may call this.
std::string pack_rank(const Trace& trace, std::uint64_t start_ns, const JobResult& own, bool with_events);

// An empty string stands for a rank that could not be heard.
Gathered unpack_ranks(const std::vector<std::string>& serialized);

// The index of the phase that limited the job.
std::size_t bounding_phase(const Gathered& all);

}  // namespace aes_cluster
