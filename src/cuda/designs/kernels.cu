// The designs on the GPU. They share one file because they share constant memory.

#include <limits>

#include "cuda/designs/catalog.hpp"
#include "cuda/designs/probe.cuh"
#include "cuda/kernel.hpp"

namespace aes_cluster {
namespace designs {
namespace {

// These are not const, because the compiler would then be free to put both in the same kind of memory.
__device__ AesTables global_tables[2]{host_tables[forward], host_tables[inverse]};
__constant__ AesTables constant_tables[2]{host_tables[forward], host_tables[inverse]};
__constant__ u32 constant_schedules[constant_slots * schedule_words];

__device__ __forceinline__ ThreadContext this_context(const KeyPlaces& keys, u32 rounds) {
  extern __shared__ uint4 shared[];
  // This tells the compiler that the pointers are to global memory. It cannot know that of a pointer read
  // from memory, and would use slower generic loads.
  __builtin_assume(__isGlobal(keys.global));
  __builtin_assume(__isGlobal(keys.spread_boxes));
  return {.thread = threadIdx.x,
          .threads = blockDim.x,
          .shared = reinterpret_cast<u8*>(shared),
          .host_barrier = nullptr,
          .rounds = rounds,
          .global_tables = global_tables,
          .constant_tables = constant_tables,
          .global_schedule = keys.global->schedule.data(),
          .constant_schedule = constant_schedules + keys.constant_slot * schedule_words,
          .boxes = keys.global->boxes.data(),
          .spread_boxes = keys.spread_boxes};
}

template <class Tiles>
__global__ __launch_bounds__(most_block_threads) void design_kernel(Job job, KeyPlaces keys, u32 rounds) {
  Tiles::run(this_context(keys, rounds), job, blockIdx.x, gridDim.x);
}

template <class Core>
__global__ __launch_bounds__(most_block_threads) void probe_kernel(ProbeWork work) {
  using Value = typename Core::Value;
  const KeyPlaces keys = work.keys[blockIdx.x].places;
  const ThreadContext context = this_context(keys, work.rounds);
  Core::fill(context);
  __syncthreads();
  time_warp<Value>(work, [&](const Value& value) { return Core::transform(context, value); });
}

template <class Tiles>
void launch_at_most(u64 most_blocks, const Task& task, const DeviceWork& work) {
  const u32 threads = work.block_threads;
  const u64 blocks = std::min(divide_up(task.input_bytes, Tiles::tile_bytes(threads)), most_blocks);
  launch_grid(design_kernel<Tiles>, narrow<u32>(blocks), threads, Tiles::shared_bytes(threads), work.stream,
              job_of(task, work.input, work.output), work.design_keys, rounds_of(task.cipher));
}

template <class Tiles>
void launch_every_tile(const GpuInfo& /*gpu*/, const Task& task, const DeviceWork& work) {
  launch_at_most<Tiles>(std::numeric_limits<int>::max(), task, work);
}

template <class Tiles>
void launch_persistent(const GpuInfo& gpu, const Task& task, const DeviceWork& work) {
  launch_at_most<Tiles>(narrow<u64>(gpu.multiprocessors) * (most_block_threads / work.block_threads), task,
                        work);
}

template <class Core>
void launch_probe(const ProbeWork& work, cudaStream_t stream) {
  launch_grid(probe_kernel<Core>, work.key_count, warp_lanes,
              Core::fixed_bytes + Core::thread_bytes * warp_lanes, stream, work);
}

template <class Tiles>
Launcher launcher_of(const Listing& listing) {
  if constexpr (std::is_void_v<Tiles>) {
    return {};
  } else {
    return {listing.persistent ? launch_persistent<Tiles> : launch_every_tile<Tiles>,
            Tiles::shared_bytes(most_block_threads)};
  }
}

bool in_ecb(const GpuInfo& /*gpu*/, TaskKind task) { return is_ecb(task.mode); }

template <class Code>
Kernel kernel_of(const Listing& listing) {
  using Tiles = typename Code::Encrypting;
  const Launcher encrypting = launcher_of<Tiles>(listing);
  Kernel kernel{.name = listing.name, .summary = listing.summary, .ctr = {}};
  kernel.design = {listing.mode, listing.block_threads, listing.pipeline, Tiles::Core::cost,
                   Tiles::global_accesses};
  if (listing.automatic) kernel.suits = in_ecb;
  (is_blowfish(listing.mode) ? kernel.blowfish : kernel.ctr) = encrypting;
  if (listing.mode == Mode::aes_ecb_encrypt) {
    kernel.aes_ecb_encrypt = encrypting;
    kernel.aes_ecb_decrypt = launcher_of<typename Code::Decrypting>(listing);
  }
  return kernel;
}

}  // namespace

u32* address_of_constant_slots() {
  void* address = nullptr;
  check_cuda(cudaGetSymbolAddress(&address, constant_schedules), "load a kernel");
  return static_cast<u32*>(address);
}

std::vector<Probe> design_probes() {
  std::vector<Probe> probes;
  for_each_design([&](const Listing& listing, auto code) {
    probes.push_back({listing.name, is_blowfish(listing.mode) ? "Blowfish" : "AES", listing.mode,
                      launch_probe<typename decltype(code)::Encrypting::Core>});
  });
  return probes;
}

}  // namespace designs

std::span<const Kernel> all_designs() {
  static const std::vector<Kernel> table = [] {
    std::vector<Kernel> kernels;
    designs::for_each_design([&](const designs::Listing& listing, auto code) {
      kernels.push_back(designs::kernel_of<decltype(code)>(listing));
    });
    return kernels;
  }();
  return table;
}

}  // namespace aes_cluster
