#include "bench/leaks.hpp"

#include <cmath>

#include "bench/groups.hpp"

namespace aes_cluster::bench {
namespace {

// Welford's running mean and variance.
struct Moments {
  double count = 0;
  double mean = 0;
  double squares = 0;

  void add(double value) {
    const double step = value - mean;
    mean += step / ++count;
    squares += step * (value - mean);
  }

  // Rounding to whole cycles has a variance of 1/12, so no less is assumed. That also keeps t finite when all
  // the samples are equal.
  [[nodiscard]] double variance_of_mean() const { return std::max(squares / (count - 1), 1.0 / 12) / count; }
};

// A warp that another process interrupts counts millions of cycles, and the variance of one such sample would
// hide any leak. The limit is ten times the 90th percentile. Each class of input makes up about half of the
// samples, so that percentile falls in the slower class.
std::uint64_t longest_uninterrupted(std::vector<std::uint32_t> cycles) {
  const auto high = cycles.begin() + std::ssize(cycles) * 9 / 10;
  std::ranges::nth_element(cycles, high);
  return 10 * std::uint64_t{*high};
}

}  // namespace

LeakRow test_for_leak(const WarpCycles& samples) {
  const std::uint64_t limit = longest_uninterrupted(samples.cycles);
  LeakRow row{.kernel = samples.kernel, .name = samples.part, .min_cycles = std::ranges::min(samples.cycles)};
  Moments fixed, random;
  for (std::size_t i = 0; i < samples.cycles.size(); ++i) {
    if (samples.cycles[i] > limit) continue;
    (samples.is_random[i] != 0 ? random : fixed).add(samples.cycles[i]);
    row.max_cycles = std::max(row.max_cycles, samples.cycles[i]);
    ++row.samples;
  }
  row.fixed_cycles = fixed.mean;
  row.random_cycles = random.mean;
  row.t = (random.mean - fixed.mean) / std::sqrt(random.variance_of_mean() + fixed.variance_of_mean());
  row.leaks = std::abs(row.t) > leak_threshold;
  return row;
}

void measure_leaks(const BenchSettings& settings, const MeasurableGpus& gpus, BenchReport& report) {
  std::vector<std::string> kernels;
  for (const KernelInfo& kernel : gpus.list_kernels()) {
    if (settings.kernels.empty() || names_kernel(settings, kernel.name) ||
        (!kernel.design && names_kernel(settings, "auto"))) {
      kernels.push_back(kernel.name);
    }
  }
  gpus.count_warp_cycles(gpu_device, kernels, leak_keys, leak_inputs,
                         [&](const WarpCycles& samples) { report.leaks.push_back(test_for_leak(samples)); });
  for (const std::string& kernel : kernels) {
    if (std::ranges::find(report.leaks, kernel, &LeakRow::kernel) != report.leaks.end()) continue;
    report.left_out.push_back("leaks, " + kernel + ": this GPU cannot run it");
  }
}

}  // namespace aes_cluster::bench
