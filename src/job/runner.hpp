#pragma once

#include "core/openssl.hpp"
#include "job/compression_lanes.hpp"
#include "job/prepared_job.hpp"
#include "job/workers.hpp"

namespace aes_cluster {

// A job that has been set up, as each rank has it.
struct RunningJob : Items {
  const JobKeys& keys;
  const Output& output;
  OutputTraits traits;
  Team& team;
  Console& console;
  Workers& workers;
  CompressionLanes& compression_lanes;
  Sha256* output_digest;  // null unless the traits say that it is digested

  [[nodiscard]] Destination& destination() const { return *output.destination; }
};

// Takes every item of the list from the input to the output, and publishes the output. It is the same for
// files, parts, pipes and trees, so each guarantee is kept here, once:
//
//   - What an earlier job wrote is proved against the input before it counts.
//   - A checkpoint records only what has been synced.
//   - An input that changes fails, and one that may have changed is read again.
//   - Under --verify, what was written is read back before it is published.
//
// Collective. On rank 0, it returns how much plaintext an earlier job had done.
std::uint64_t run_items(const RunningJob& job, PreparedJob& prepared);

}  // namespace aes_cluster
