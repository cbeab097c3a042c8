#pragma once

#include "format/task.hpp"
#include "io/stores.hpp"

namespace aes_cluster {

// What the user asked for. A zero leaves the choice to `tune`.
struct LaneSettings {
  std::uint64_t fragment_bytes = 0;
  unsigned streams = 0;
  unsigned threads = 0;
  bool overlap = true;
};

// What a pipeline has to work with.
struct Resources {
  unsigned cores = 1;
  unsigned ranks = 1;
  bool own_gpu = false;
  unsigned fewest_lanes = 0;   // as far as memory allows
  bool direct_io = false;      // the job is expected to bypass the page cache
  bool in_place = false;       // the lanes are expected to read their input where it lies in the page cache
  bool verdicts_only = false;  // nothing is written or compared
  bool expands = false;        // the input is compressed
};

struct Tuning {
  std::uint64_t fragment_units = 1;
  unsigned threads = 1;
  unsigned streams = 0;  // none on the CPU
  unsigned lanes = 1;
};

// Pinning a mapped file costs a core less than copying it does, but the driver pins for one thread at a time.
// So where more cores are free to copy, they feed the GPU faster.
inline bool pinning_pays(const Forecast& forecast, unsigned cores) {
  return forecast.direct_io || cores <= (forecast.in_memory ? 2 : 4);
}

// Sizes a pipeline for this many units, which are unbounded for a pipe.
Tuning tune(const LaneSettings& asked, Mode mode, std::uint64_t units, const Resources& resources);

}  // namespace aes_cluster
