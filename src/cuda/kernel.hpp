#pragma once

// The table of kernels, and how to run one on GPU memory without the engine.

#include <cuda_runtime_api.h>

#include <span>
#include <string_view>

#include "cuda/designs/design_keys.hpp"
#include "cuda/gpu.hpp"
#include "cuda/kernels/key_material.hpp"
#include "cuda/kernels/second_pass.hpp"

namespace aes_cluster {

// Kernels load and store 16 bytes at a time, so their buffers must start at a multiple of that.
inline bool is_aligned(const std::uint8_t* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer) % block_bytes == 0;
}

// Where a task runs. The current GPU must be able to reach every pointer until the stream has done the task.
struct DeviceWork {
  const std::uint8_t* input = nullptr;  // both buffers are aligned; for ctr they may be the same
  std::uint8_t* output = nullptr;
  const kernels::KeyMaterial* keys = nullptr;  // from DeviceKeys
  std::uint8_t* damaged = nullptr;  // open: a byte for each chunk, set if it fails, else left alone
  cudaStream_t stream = nullptr;
  designs::KeyPlaces design_keys{};  // a design takes these in place of `keys`; see DeviceKeys::supply
  unsigned block_threads = 0;        // for a design; 0 means the design's own number
  // Asks for a second pass, which needs the input afterwards. A design has none.
  kernels::SecondPass second_pass{};
};

struct Launcher {
  void (*launch)(const GpuInfo&, const Task&, const DeviceWork&) = nullptr;
  std::uint64_t shared_bytes = 0;
};

// What the choice of a kernel rests on.
struct TaskKind {
  Mode mode;
  std::uint64_t bytes;
  bool has_second_pass = false;
};

struct Kernel {
  std::string_view name;
  std::string_view summary;
  Launcher ctr;
  Launcher gcm{};  // empty if it cannot seal and open
  int min_compute_capability = 0;
  // Whether "auto" may choose this kernel, if the GPU can run it. Null means never.
  bool (*suits)(const GpuInfo&, TaskKind) = nullptr;

  // The rest is for designs.
  std::optional<Design> design{};
  Launcher aes_ecb_encrypt{};
  Launcher aes_ecb_decrypt{};
  Launcher blowfish{};

  // Empty for a mode that it does not do.
  [[nodiscard]] const Launcher& launcher(Mode mode) const;
  [[nodiscard]] bool serves(const GpuInfo& gpu, Mode mode) const;
};

constexpr std::string_view automatic_kernel = "auto";

// In the order that "auto" prefers them.
std::span<const Kernel> all_kernels();
std::span<const Kernel> all_designs();

// What "auto" takes for the task, or null if nothing fits this GPU.
const Kernel* automatic_choice(const GpuInfo& gpu, TaskKind task);

// These throw ExitCode::usage for an unknown name, or for a kernel that cannot do the task on this GPU.
const Kernel& find_kernel(std::string_view name);
const Kernel& choose_kernel(std::string_view name, const GpuInfo& gpu, TaskKind task);

// Queues the task on work.stream, and returns without waiting.
void launch(const Kernel& kernel, const GpuInfo& gpu, const Task& task, const DeviceWork& work);

// The chunks whose flag in DeviceWork::damaged is set, by their number in the message.
RangeSet damaged_chunks(ConstBytes flags, std::uint64_t first_chunk);

}  // namespace aes_cluster
