#pragma once

// What the groups of measurements share. Each measure_ function adds its rows to the report.

#include <algorithm>

#include "bench/bench.hpp"

namespace aes_cluster::bench {

// The first GPU that the process sees. The user picks another with CUDA_VISIBLE_DEVICES.
constexpr int gpu_device = 0;

constexpr std::uint64_t default_fragment_bytes = 16 * mib;
constexpr unsigned default_streams = 4;

// What the measurements at one payload size run under. Neither `size` nor `threads` is 0.
struct Conditions : BenchSettings {
  std::uint64_t size;
  const MeasurableGpus& gpus;
};

// Throws Error for settings that no machine could follow.
void validate(const BenchSettings& settings, const MeasurableGpus& gpus);
// Throws Error for a size that this machine cannot hold.
std::vector<Conditions> conditions_for_each_size(const BenchSettings& settings, const MeasurableGpus& gpus,
                                                 const GpuList& found);
// The settings, the machine and the versions, for the report.
Attributes describe(const Conditions& conditions, const GpuList& found);

inline bool wants(const BenchSettings& settings, std::string_view group) {
  if (!settings.groups.empty()) return std::ranges::count(settings.groups, group) != 0;
  return std::count(bench_groups.begin(), bench_groups.begin() + default_group_count, group) != 0;
}

// An entry for "auto", which list_kernels() leaves out.
inline KernelInfo auto_kernel() {
  return {.name = "auto", .summary = {}, .modes = {Mode::seal, Mode::open, Mode::ctr}};
}

inline bool names_kernel(const BenchSettings& settings, std::string_view kernel) {
  return std::ranges::count(settings.kernels, kernel) != 0;
}

// These need a GPU. measure_gpu does the groups "kernels" and "pipeline", or whichever of them is wanted.
void measure_gpu(const Conditions& conditions, BenchReport& report);
void measure_designs(const Conditions& conditions, BenchReport& report);
void measure_transfers(const Conditions& conditions, BenchReport& report);
void measure_leaks(const BenchSettings& settings, const MeasurableGpus& gpus, BenchReport& report);

void measure_openssl(const Conditions& conditions, BenchReport& report);
void measure_baselines(const Conditions& conditions, BenchReport& report);
void measure_files(const Conditions& conditions, BenchReport& report);

}  // namespace aes_cluster::bench
