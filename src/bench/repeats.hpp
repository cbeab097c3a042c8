#pragma once

#include <functional>

#include "bench/bench.hpp"

namespace aes_cluster::bench {

// Only `work` is timed.
struct Trial {
  std::function<void()> prepare = [] {};
  std::function<void()> work;
  std::function<void()> check = [] {};
};

// Returns `row` with its seconds and cores, from `repeats` trials that follow a warm-up.
BenchRow timed(BenchRow row, unsigned repeats, const Trial& trial);

// In 10^9 payload bytes for each second.
struct Rates {
  double median = 0;
  double lowest = 0;
  double highest = 0;
};

Rates rates_of(const BenchRow& row);

BenchRow compared(BenchRow row, const BenchRow& ceiling);

}  // namespace aes_cluster::bench
