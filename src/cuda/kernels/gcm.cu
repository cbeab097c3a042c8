#include "cuda/kernels/block.cuh"
#include "cuda/kernels/launchers.hpp"
#include "cuda/kernels/runs.hpp"

namespace aes_cluster::kernels {
namespace {

// A block takes at most MaxChunks chunks, since their tags are summed here.
template <u32 Tables, u32 SlicedWarps, class HashType, u32 MaxChunks = 1024>
struct GcmShared {
  using Hash = HashType;
  static constexpr u32 sliced_warps = SlicedWarps;
  static constexpr u32 max_chunks = MaxChunks;
  static_assert(MaxChunks >= fewest_chunks_a_block);

  SharedAes<Tables, SlicedWarps> aes;
  Hash hash;
  std::array<Words, MaxChunks> tags;
  u32 next_part;
};

__device__ void add_to(Words& tag, const Words& share) {
#pragma unroll
  for (u32 i = 0; i < 4; ++i) atomicXor(&tag[i], share[i]);
}

template <class Shared>
__device__ void transform_parts(Shared& shared, const GcmRun& run, const KeyMaterial& keys, u32 rounds,
                                Share chunks) {
  const auto aes = shared.aes.by_table(rounds);
  const u32 warp = this_warp();
  const auto finish = [&](const Batch& states) {
    if constexpr (Shared::sliced_warps != 0) {
      if (warp < Shared::sliced_warps) {
        return remaining_rounds(shared.aes.sliced(rounds), SlicedAes::pack(states));
      }
    }
    return remaining_rounds(aes, states);
  };
  for (;;) {
    ChunkPart part = part_of_chunks(chunks.end - chunks.begin, draw(shared.next_part));
    part.chunk += chunks.begin;
    if (part.chunk >= chunks.end) return;
    const Words share =
        sum_over_lanes(transform_part(aes, finish, shared.hash, keys, run, part, this_lane()));
    if (this_lane() == 0) add_to(shared.tags[part.chunk - chunks.begin], share);
  }
}

template <class Shared>
__global__ __launch_bounds__(block_threads, 1) void gcm_kernel(GcmRun run, const KeyMaterial* keys,
                                                               u32 rounds, u8* damaged, DoneShare* done) {
  using Hash = typename Shared::Hash;
  auto& shared = shared_memory<Shared>();
  const Share chunks(run.chunks);
  chunks.note_in(done);
  shared.aes.fill(*keys);
  share_out<Hash::pieces>([&](u32 piece) { shared.hash.fill(piece, *keys); });
  wipe(shared.tags);
  if (threadIdx.x == 0) shared.next_part = 0;
  __syncthreads();

  for (u32 i = threadIdx.x; i < chunks.end - chunks.begin; i += block_threads) {
    add_to(shared.tags[i], tag_mask<Hash>(shared.aes.by_table(rounds), *keys, run, chunks.begin + i));
  }
  transform_parts(shared, run, *keys, rounds, chunks);
  __syncthreads();

  for (u32 i = threadIdx.x; i < chunks.end - chunks.begin; i += block_threads) {
    if (!settle_tag(run, chunks.begin + i, shared.tags[i])) damaged[chunks.begin + i] = 1;
    shared.tags[i] = {};
  }
  wipe(shared.aes.keys);
  wipe(shared.hash);
}

template <class Shared>
void launch_gcm(const GpuInfo& gpu, const Task& task, const DeviceWork& work) {
  const GcmRun run = gcm_run(task, work.input, work.output);
  const u64 wave = narrow<u64>(gpu.multiprocessors);
  const u64 blocks = std::min<u64>(run.chunks, wave * divide_up(run.chunks, wave * Shared::max_chunks));
  launch_grid(gcm_kernel<Shared>, narrow<u32>(blocks), block_threads, sizeof(Shared), work.stream, run,
              work.keys, rounds_for(task.cipher.key.size()), work.damaged, work.second_pass.shares);
  if (work.second_pass.shares == nullptr) return;
  const auto check = Shared::sliced_warps != 0 ? check_hybrid_gcm : check_gcm;
  check({gpu, task, work, narrow<u32>(blocks)}, run);
}

template <class Shared>
constexpr Launcher launcher{launch_gcm<Shared>, sizeof(Shared)};

}  // namespace

const Launcher gcm_four_tables = launcher<GcmShared<4, 0, TableHash>>;
const Launcher gcm_one_table = launcher<GcmShared<1, 0, TableHash, 128>>;
const Launcher gcm_integer_hash = launcher<GcmShared<1, 0, IntegerHash>>;
const Launcher gcm_hybrid = launcher<GcmShared<4, 4, TableHash>>;
#ifdef AES_CLUSTER_HAS_CLMAD
const Launcher gcm_clmad = launcher<GcmShared<4, 0, ClmadHash>>;
const Launcher gcm_hybrid_clmad = launcher<GcmShared<4, 4, ClmadHash>>;
#endif

}  // namespace aes_cluster::kernels
