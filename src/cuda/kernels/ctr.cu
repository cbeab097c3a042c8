#include "cuda/kernels/block.cuh"
#include "cuda/kernels/launchers.hpp"
#include "cuda/kernels/runs.hpp"

namespace aes_cluster::kernels {
namespace {

template <u32 Tables, u32 SlicedWarps>
struct CtrShared {
  SharedAes<Tables, SlicedWarps> aes;
  CounterStates states;
  u32 next_group;
};

template <class Aes, class Shared>
__device__ void transform_groups(const Aes& aes, Shared& shared, const CtrRun& run, u32 end) {
  const CtrLane<Aes> lane(aes, shared.states, this_lane());
  for (u32 group = draw(shared.next_group); group < end; group = draw(shared.next_group))
    lane.transform(run, group);
}

template <u32 Tables, u32 SlicedWarps>
__global__ __launch_bounds__(block_threads, 1) void ctr_kernel(CtrRun run, const KeyMaterial* keys,
                                                               u32 rounds, DoneShare* done) {
  auto& shared = shared_memory<CtrShared<Tables, SlicedWarps>>();
  const Share groups(run.groups());
  groups.note_in(done);
  const u32 warp = this_warp();
  shared.aes.fill(*keys);
  if (threadIdx.x == 0) shared.next_group = groups.begin;
  __syncthreads();

  if (warp < shared.states.after.size()) {
    if constexpr (Tables == 0) {
      shared.states.fill(shared.aes.sliced(rounds), run.prefix, warp, this_lane());
    } else {
      shared.states.fill(shared.aes.by_table(rounds), run.prefix, warp, this_lane());
    }
  }
  __syncthreads();

  if (warp + 1 <= SlicedWarps) {
    if constexpr (SlicedWarps != 0) transform_groups(shared.aes.sliced(rounds), shared, run, groups.end);
  } else {
    if constexpr (Tables != 0) transform_groups(shared.aes.by_table(rounds), shared, run, groups.end);
  }
  __syncthreads();

  wipe(shared.aes.keys);
  wipe(shared.states);
}

template <u32 Tables, u32 SlicedWarps>
void launch_ctr(const GpuInfo& gpu, const Task& task, const DeviceWork& work) {
  for (const CtrRun& run : ctr_runs(task, work.input, work.output)) {
    const u32 blocks = std::min(run.groups(), narrow<u32>(gpu.multiprocessors));
    launch_grid(ctr_kernel<Tables, SlicedWarps>, blocks, block_threads,
                sizeof(CtrShared<Tables, SlicedWarps>), work.stream, run, work.keys,
                rounds_for(task.cipher.key.size()), work.second_pass.shares);
    if (work.second_pass.shares != nullptr) check_ctr({gpu, task, work, blocks}, run);
  }
}

template <u32 Tables, u32 SlicedWarps>
constexpr Launcher launcher{launch_ctr<Tables, SlicedWarps>, sizeof(CtrShared<Tables, SlicedWarps>)};

}  // namespace

const Launcher ctr_four_tables = launcher<4, 0>;
const Launcher ctr_one_table = launcher<1, 0>;
const Launcher ctr_bitsliced = launcher<0, block_warps>;
const Launcher ctr_hybrid = launcher<4, 4>;

}  // namespace aes_cluster::kernels
