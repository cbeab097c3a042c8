#pragma once

#include "bench/bench.hpp"

namespace aes_cluster {

// The fastest settings found for one size.
struct Tuned {
  BenchRow alone;  // on data in GPU memory
  BenchRow with_transfers;
};

struct TuneReport {
  BenchReport trials;
  Mode mode = Mode::seal;
  std::vector<Tuned> best{};  // for each size, in the order given
};

// Searches kernels, threads per block, fragment sizes and streams, from pinned memory to pinned memory. With
// no mode it tunes for the default format. A setting that is given narrows the search.
TuneReport run_tuner(const BenchSettings& settings, const MeasurableGpus& gpus = {});

std::string tune_table(const TuneReport& report);

// YAML for --config, from the last size.
std::string tuned_config(const TuneReport& report);

}  // namespace aes_cluster
