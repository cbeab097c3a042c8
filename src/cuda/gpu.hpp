#pragma once

// The GPU engine as the rest of the program sees it. A build without CUDA has this header too, and no GPUs.

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "compression/batch_compressor.hpp"
#include "core/error.hpp"
#include "core/trace.hpp"
#include "cuda/designs/design.hpp"
#include "engine/engine.hpp"

namespace aes_cluster {

struct GpuInfo {
  std::string name;
  int compute_capability = 0;  // 90 for Hopper
  int multiprocessors = 0;
  std::uint64_t memory_bytes = 0;
  std::uint64_t shared_bytes_per_block = 0;
  std::int64_t clock_hz = 0;  // the highest that the GPU can reach
  std::string pci_address{};  // as Linux writes it: 0000:3b:00.0
};

struct GpuList {
  std::vector<GpuInfo> gpus;
  std::string why_none;        // no driver, no device, or a build without CUDA
  bool driver_failed = false;  // there is a driver, but it is too old or broken, so it may be hiding a GPU
};

// Loads the driver, which takes tenths of a second: small jobs must not call it.
GpuList list_gpus();

// The toolkit's version, or empty in a build without CUDA. Does not load the driver.
std::string cuda_version();

// From now on the phases are NVTX ranges too, in a build with CUDA. Does not load the driver.
void mark_phases_with_nvtx();

struct KernelInfo {
  std::string name;
  std::string summary;
  std::vector<Mode> modes;
  std::optional<Design> design{};  // empty for a production kernel

  [[nodiscard]] bool does(Mode mode) const { return std::ranges::count(modes, mode) != 0; }
};

// The names that --kernel takes besides "auto". Does not load the driver.
std::vector<KernelInfo> list_kernels();

struct GpuSettings {
  int device = 0;
  std::string kernel = "auto";
  unsigned streams = 4;  // the most tasks in flight; a further submit waits until one is collected
  // The size of each stream's two staging buffers, and so the largest input or output of a task.
  std::uint64_t max_task_bytes = 0;
  // A higher limit for a task that needs no staging, because both of its buffers are in this GPU's memory.
  std::uint64_t max_resident_bytes = 0;
  unsigned block_threads = 0;                   // for a design; 0 means the design's own number
  HostMemory host_memory = HostMemory::pinned;  // what Engine::allocate returns
  StreamOrder stream_order = StreamOrder::independent;
  // Whether a second pass, on other multiprocessors, computes every result again and compares. A design has
  // none. The engine throws an Error if the passes disagree.
  bool second_pass = true;
  // Whether every call on the engine leaves the thread's CUDA context as it found it, as a library must.
  bool restores_context = false;
};

// Unless `trace` is null, the engine records h2d, cipher and d2h in it, timed by CUDA events. It leaves out
// tasks on a caller's stream, and those whose fragment is no_fragment.
std::unique_ptr<Engine> make_gpu_engine(const GpuSettings& settings, Trace* trace);

// For a list that has no GPU.
inline Error no_gpu_error(const GpuList& found) {
  return {ExitCode::failure, "no GPU: " + found.why_none,
          "run on a node with a GPU (srun --gpus-per-node=1), or use --backend cpu"};
}

// Loads nvCOMP and returns its version, or throws why that cannot be done.
std::string load_nvcomp();
// `engine` seals the batches. It must take most_sealed_bytes in GPU memory, and outlive the result.
std::unique_ptr<BatchCompressor> make_gpu_compressor(const BatchSettings& settings, Engine& engine,
                                                     Trace& trace);

// This node's GPUs, as a job reaches them. Tests pass in a subclass that needs no hardware.
class Gpus {
 public:
  virtual ~Gpus() = default;
  [[nodiscard]] virtual GpuList list() const { return list_gpus(); }
  [[nodiscard]] virtual std::unique_ptr<Engine> make_engine(const GpuSettings& settings, Trace& trace) const {
    return make_gpu_engine(settings, &trace);
  }
  virtual void check_can_compress() const { load_nvcomp(); }
  [[nodiscard]] virtual std::unique_ptr<BatchCompressor> make_compressor(const BatchSettings& settings,
                                                                         Engine& engine, Trace& trace) const {
    return make_gpu_compressor(settings, engine, trace);
  }
};

}  // namespace aes_cluster
