#include "bench/repeats.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "bench/machine.hpp"
#include "core/trace.hpp"

namespace aes_cluster::bench {

BenchRow timed(BenchRow row, unsigned repeats, const Trial& trial) {
  double busy_seconds = 0;
  for (std::uint64_t repeat = 0; repeat <= repeats; ++repeat) {
    trial.prepare();
    const std::uint64_t start_ns = now_ns();
    const double busy_before = cpu_seconds();
    trial.work();
    if (repeat > 0) {
      busy_seconds += cpu_seconds() - busy_before;
      row.seconds.push_back(to_seconds(now_ns() - start_ns));
    }
    trial.check();
  }
  row.cores = busy_seconds / std::accumulate(row.seconds.begin(), row.seconds.end(), 0.0);
  return row;
}

Rates rates_of(const BenchRow& row) {
  std::vector<double> seconds = row.seconds;
  std::ranges::sort(seconds);
  const double median = std::midpoint(seconds.at((seconds.size() - 1) / 2), seconds.at(seconds.size() / 2));
  const double gigabytes = static_cast<double>(row.bytes) / 1e9;
  return {gigabytes / median, gigabytes / seconds.back(), gigabytes / seconds.front()};
}

BenchRow compared(BenchRow row, const BenchRow& ceiling) {
  row.share = rates_of(row).median / rates_of(ceiling).median;
  row.ceiling = ceiling.name;
  return row;
}

}  // namespace aes_cluster::bench
