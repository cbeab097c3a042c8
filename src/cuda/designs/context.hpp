#pragma once

// What a thread of a design sees. Nothing here or in the designs needs nvcc: the tests run whole kernels on
// host threads.

#include "cuda/designs/aes_tables.hpp"
#include "cuda/designs/design.hpp"

namespace aes_cluster::designs {

using kernels::warp_lanes;

constexpr u32 schedule_words = 64;  // holds 15 AES round keys, or Blowfish's 18 subkeys
constexpr u32 blowfish_rounds = 16;
constexpr u32 blowfish_box_words = 4 * 256;
constexpr u32 segment_words = 32;  // of a global memory transaction

// The part of a cipher block that one thread holds, as it lies in memory.
template <u32 Count>
struct alignas(4 * Count) Vector {
  u32 word[Count];

  AES_CLUSTER_INLINE u32& operator[](u32 i) { return word[i]; }
  AES_CLUSTER_INLINE u32 operator[](u32 i) const { return word[i]; }
};

struct ThreadContext {
  u32 thread;
  u32 threads;
  u8* shared;
  void (*host_barrier)();

  u32 rounds;
  const AesTables* global_tables;  // this and the next are indexed by Direction
  const AesTables* constant_tables;
  const u32* global_schedule;
  const u32* constant_schedule;
  const u32* boxes;         // Blowfish's four S-boxes, in global memory
  const u32* spread_boxes;  // the same, with a segment for each entry

  [[nodiscard]] AES_CLUSTER_INLINE u32 lane() const { return thread % warp_lanes; }

  [[nodiscard]] AES_CLUSTER_INLINE u32* shared_words(u32 byte_offset) const {
    return reinterpret_cast<u32*>(shared + byte_offset);
  }

  AES_CLUSTER_INLINE void synchronize() const {
#ifdef __CUDA_ARCH__
    __syncthreads();
#else
    host_barrier();
#endif
  }

  // The block's threads set `count` words of shared memory between them.
  template <class WordAt>
  AES_CLUSTER_INLINE void fill(u32 byte_offset, u32 count, const WordAt& word_at) const {
    for (u32 i = thread; i < count; i += threads) shared_words(byte_offset)[i] = word_at(i);
  }
};

AES_CLUSTER_INLINE u32 byte_of(u32 word, u32 position) { return word >> 8 * position & 0xff; }

// The round keys, at Offset when they are in shared memory. ReadOnlyCache fetches them with __ldg.
template <Memory Place, u32 Offset, bool ReadOnlyCache = false>
struct KeySchedule {
  static constexpr u32 end = Offset + (Place == Memory::shared ? 4 * schedule_words : 0);

  AES_CLUSTER_INLINE static void fill(const ThreadContext& context) {
    if constexpr (Place == Memory::shared) {
      context.fill(Offset, schedule_words, [&](u32 i) { return fetch(context.global_schedule + i); });
    }
  }

  AES_CLUSTER_INLINE static u32 word(const ThreadContext& context, u32 i) {
    if constexpr (Place == Memory::shared) {
      return context.shared_words(Offset)[i];
    } else {
      return (Place == Memory::constant ? context.constant_schedule : context.global_schedule)[i];
    }
  }

 private:
  AES_CLUSTER_INLINE static u32 fetch(const u32* from) {
#ifdef __CUDA_ARCH__
    if constexpr (ReadOnlyCache) return __ldg(from);
#endif
    return *from;
  }
};

}  // namespace aes_cluster::designs
