#pragma once

// What the threads of a block do together, in every kernel.

#include <algorithm>

#include "cuda/kernel.hpp"
#include "cuda/kernels/key_material.hpp"
#include "cuda/kernels/launch.cuh"
#include "cuda/kernels/sliced_aes.hpp"
#include "cuda/kernels/table_aes.hpp"

namespace aes_cluster::kernels {

// One block fills a multiprocessor, with 128 registers for each thread.
constexpr u32 block_warps = 16;
constexpr u32 block_threads = block_warps * warp_lanes;
constexpr u32 all_lanes = 0xffffffff;

static __device__ const std::array<u32, 256> round_table = make_round_table();

__device__ inline u32 this_lane() { return threadIdx.x % warp_lanes; }

// The shuffle tells the compiler that every lane of the warp has the same value.
__device__ inline u32 this_warp() { return __shfl_sync(all_lanes, threadIdx.x / warp_lanes, 0); }

__device__ inline u32 this_multiprocessor() {
  u32 number;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(number));
  return number;
}

template <class Shared>
__device__ Shared& shared_memory() {
  extern __shared__ uint4 shared_words[];
  return *reinterpret_cast<Shared*>(shared_words);
}

template <u32 Pieces, class Work>
__device__ void share_out(const Work& work) {
#pragma unroll
  for (u32 first = 0; first < Pieces; first += block_threads) {
    if (first + block_threads <= Pieces || first + threadIdx.x < Pieces) work(first + threadIdx.x);
  }
}

// Shared memory keeps its contents when a block ends, so the next kernel could read a secret that was left
// there.
template <class Secrets>
__device__ void wipe(Secrets& secrets) {
  Words* words = reinterpret_cast<Words*>(&secrets);
  share_out<sizeof(Secrets) / sizeof(Words)>([&](u32 i) { store_words(words + i, {}); });
}

// AES for a block whose first SlicedWarps warps are bitsliced, and whose others read Tables tables.
template <u32 Tables, u32 SlicedWarps>
struct alignas(16) SharedAes {
  RoundTables<Tables> tables;
  struct {
    std::array<Words, max_round_keys> plain;
    std::array<Planes, SlicedWarps == 0 ? 0 : max_round_keys> spread;
  } keys;

  __device__ void fill(const KeyMaterial& material) {
    share_out<max_round_keys>([&](u32 i) { keys.plain[i] = material.round_keys[i]; });
    if constexpr (SlicedWarps != 0) {
      share_out<8 * max_round_keys>(
          [&](u32 i) { keys.spread[i / 8][i % 8] = spread_bit(material.round_keys[i / 8], i % 8); });
    }
    if constexpr (Tables != 0) {
      share_out<RoundTables<Tables>::pieces>([&](u32 piece) { tables.fill(piece, round_table.data()); });
    }
  }

  __device__ TableAes<Tables> by_table(u32 rounds) const {
    return {tables, this_lane(), keys.plain.data(), rounds};
  }
  __device__ SlicedAes sliced(u32 rounds) const { return {keys.spread.data(), rounds}; }
};

// The groups or chunks of this block: its even share of `total`.
struct Share {
  u32 begin;
  u32 end;

  __device__ explicit Share(u32 total)
      : begin(start_of(total, blockIdx.x)), end(start_of(total, blockIdx.x + 1)) {}

  // Tells the second pass, if there is one, where this share is done.
  __device__ void note_in(DoneShare* done) const {
    if (done != nullptr && threadIdx.x == 0) done[blockIdx.x] = {begin, end, this_multiprocessor()};
  }

  __device__ static u32 start_of(u32 total, u32 block) {
    return total / gridDim.x * block + min(block, total % gridDim.x);
  }
};

__device__ inline Words sum_over_lanes(Words value) {
#pragma unroll
  for (u32 i = 0; i < 4; ++i) {
#if __CUDA_ARCH__ >= 800
    value[i] = __reduce_xor_sync(all_lanes, value[i]);
#else
    for (u32 distance = 1; distance < warp_lanes; distance *= 2) {
      value[i] ^= __shfl_xor_sync(all_lanes, value[i], distance);
    }
#endif
  }
  return value;
}

// Takes the next piece of work for this warp. Warps draw from a shared counter, because bitsliced warps and
// table warps go at different speeds.
__device__ inline u32 draw(u32& next) {
  return __shfl_sync(all_lanes, this_lane() == 0 ? atomicAdd(&next, 1) : 0, 0);
}

}  // namespace aes_cluster::kernels
