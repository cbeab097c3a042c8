#pragma once

// What the groups of measurements share. Each measure_ function adds its rows to the report.

#include <algorithm>

#include "bench/bench.hpp"
#include "cuda/gpu.hpp"

namespace aes_cluster::bench {

// The first that the process sees; CUDA_VISIBLE_DEVICES chooses another.
constexpr int gpu_device = 0;

constexpr std::uint64_t default_fragment_bytes = 16 * mib;
constexpr unsigned default_streams = 4;

// The settings for one size. Neither that nor the threads are 0.
struct Pass : BenchSettings {
  std::uint64_t size = 0;
};

// Throws Error for settings that no machine could follow.
void validate(const BenchSettings& settings);
// Throws Error for a size that this machine cannot hold.
std::vector<Pass> passes_of(const BenchSettings& settings, const GpuList& survey);
Attributes describe(const Pass& pass, const GpuList& survey);

inline bool wants(const BenchSettings& settings, std::string_view group) {
  if (!settings.groups.empty()) return std::ranges::count(settings.groups, group) != 0;
  return std::count(bench_groups.begin(), bench_groups.begin() + default_group_count, group) != 0;
}

// It stands beside those of list_kernels().
inline KernelInfo auto_kernel() {
  return {.name = "auto", .summary = {}, .modes = {Mode::seal, Mode::open, Mode::ctr}};
}

inline bool names(const BenchSettings& settings, std::string_view kernel) {
  return std::ranges::count(settings.kernels, kernel) != 0;
}

// These need a GPU. The first does "kernels" and "pipeline", as far as they are wanted.
void measure_gpu(const Pass& pass, BenchReport& report);
void measure_designs(const Pass& pass, BenchReport& report);
void measure_transfers(const Pass& pass, BenchReport& report);
void measure_leaks(const BenchSettings& settings, BenchReport& report);

void measure_openssl(const Pass& pass, BenchReport& report);
void measure_baselines(const Pass& pass, BenchReport& report);
void measure_files(const Pass& pass, BenchReport& report);

}  // namespace aes_cluster::bench
