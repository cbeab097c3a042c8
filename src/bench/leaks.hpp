#pragma once

#include "bench/bench.hpp"
#include "cuda/measure.hpp"

namespace aes_cluster::bench {

constexpr unsigned leak_keys = 1000;
constexpr unsigned leak_inputs = 1000;
// Chance alone takes |t| past this in about one test of 150,000.
constexpr double leak_threshold = 4.5;

// Welch's t-test of the fixed input against the random ones. Samples that were interrupted are left out. Each
// of the two classes must have at least two samples.
LeakRow test_for_leak(const WarpCycles& samples);

}  // namespace aes_cluster::bench
