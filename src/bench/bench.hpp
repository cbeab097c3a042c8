#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/bytes.hpp"
#include "cuda/measure.hpp"
#include "timing/hdf5_image.hpp"

namespace aes_cluster {

// kernels:   each production kernel on data in GPU memory, beside a plain copy there
// pipeline:  the GPU engine from pinned memory to pinned memory, beside PCIe's own rates
// designs:   each design on data in GPU memory
// openssl:   the CPU engine on one core and on `threads`
// files:     reading and copying a file with no cipher
// storage:   all ranks copying a cold file with no cipher. On several ranks it runs in place of `files`
// These run only when they are named:
// transfers: each design from host memory to host memory, through its own pipeline
// baselines: the designs' ciphers on the CPU, by serial tables and by OpenSSL
// leaks:     whether a kernel's time depends on its data
constexpr std::array<std::string_view, 9> bench_groups{
    "kernels", "pipeline", "designs", "openssl", "files", "storage", "transfers", "baselines", "leaks"};
constexpr std::size_t default_group_count = 5;

// An empty list or a zero leaves the choice to the group, or to the design.
struct BenchSettings {
  std::vector<std::uint64_t> sizes{};  // of the payload
  unsigned repeats = 5;                // timed, after one warm-up
  std::vector<std::string> kernels{};  // "auto", or names from list_kernels(); "pipeline" runs the first
  std::uint64_t fragment_size = 0;     // rounded down to whole units
  unsigned streams = 0;
  unsigned threads = 0;               // by default one for each core that this process may use
  std::string directory = ".";        // for the scratch files
  std::vector<std::string> groups{};  // from bench_groups

  // For designs, transfers and baselines.
  std::optional<Mode> mode{};
  unsigned key_bits = 0;
  std::vector<unsigned> block_threads{};
  std::vector<unsigned> multiprocessors{};
  std::optional<HostMemory> host_memory{};
  std::optional<StreamOrder> stream_order{};
};

struct BenchRow {
  std::string group;
  std::string name;
  std::string variant;            // the kernel, or the number of threads
  std::uint64_t bytes = 0;        // of payload, in each repeat
  std::vector<double> seconds{};  // of each repeat
  double cores = 0;               // CPU seconds for each second; 0 where that was not measured
  double share = 0;               // of the median rate of the row named `ceiling`
  std::string ceiling{};          // empty where the row is compared with none

  // How a row of designs, transfers or baselines ran. What does not apply is 0 or empty.
  std::string kernel{};
  unsigned block_threads = 0;
  unsigned multiprocessors = 0;
  unsigned streams = 0;
  std::uint64_t fragment_bytes = 0;
  std::string host_memory{};
  std::string stream_order{};
  unsigned threads = 0;  // of the CPU

  // A design's work on one cipher block, for models of its time. See RoundCost.
  std::uint64_t block_bytes = 0;
  std::uint64_t lookups = 0;
  std::string lookup_memory{};
  std::uint64_t state_accesses = 0;
  std::uint64_t arithmetic = 0;
  std::uint64_t global_accesses = 0;
};

// A warp's cycles in one part of a kernel, for the fixed input and for random ones.
struct LeakRow {
  std::string kernel;
  std::string name;  // of the part
  std::uint64_t samples = 0;
  double fixed_cycles = 0;  // the means
  double random_cycles = 0;
  std::uint32_t min_cycles = 0;
  std::uint32_t max_cycles = 0;
  double t = 0;
  bool leaks = false;
};

struct BenchReport {
  Attributes settings{};  // as they were resolved, with the machine and the versions
  std::vector<BenchRow> rows{};
  std::vector<LeakRow> leaks{};
  std::vector<std::string> left_out{};  // "WHAT: WHY"
};

// Throws Error for bad settings, and for any output that differs from OpenSSL's. It measures every group but
// `storage`, on this rank alone, and adds what that one has found.
BenchReport run_bench(const BenchSettings& settings, const MeasurableGpus& gpus = {},
                      const BenchReport& storage = {});

// Both end in a newline.
std::string bench_table(const BenchReport& report);
std::string bench_json(const BenchReport& report);

// The bytes of an HDF5 file.
std::vector<std::uint8_t> bench_image(const BenchReport& report);

}  // namespace aes_cluster
