#pragma once

#include "cuda/kernels/words.hpp"

namespace aes_cluster::kernels {

// Keeps the first `count` bytes, which must be fewer than 16, and zeroes the rest.
AES_CLUSTER_INLINE Words first_bytes(Words block, u32 count) {
  AES_CLUSTER_UNROLLED
  for (u32 i = 0; i < 4; ++i) {
    if (count < 4 * i + 4) block[i] &= count > 4 * i ? (1U << 8 * (count % 4)) - 1 : 0;
  }
  return block;
}

// Indexing the words by a variable would move them from registers to memory.
AES_CLUSTER_INLINE u8 byte_at(const Words& block, u32 position) {
  const bool low = position < 8;
  return static_cast<u8>(pick_bytes(low ? block[0] : block[2], low ? block[1] : block[3], position % 8));
}

// An input and an output of one length, as numbered blocks. Bytes past the end read as zero and are never
// written. A block number that has wrapped below zero counts as past the end.
struct BlockSpan {
  const u8* input;
  u8* output;
  u32 whole_blocks;  // at most 2^31
  u32 tail_bytes;    // in the block after those

  [[nodiscard]] AES_CLUSTER_INLINE u32 blocks() const { return whole_blocks + (tail_bytes != 0 ? 1 : 0); }

  // Blocks first, first + 32, and so on.
  [[nodiscard]] AES_CLUSTER_INLINE Batch load_batch(u32 first) const {
    Batch batch;
    if (holds_batch(first)) {
      AES_CLUSTER_UNROLLED
      for (u32 i = 0; i < batch_blocks; ++i)
        batch[i] = load_words(input + offset(first) + offset(i * warp_lanes));
    } else {
      AES_CLUSTER_UNROLLED
      for (u32 i = 0; i < batch_blocks; ++i) batch[i] = load(first + i * warp_lanes);
    }
    return batch;
  }

  AES_CLUSTER_INLINE void store_batch(u32 first, const Batch& batch) const {
    if (holds_batch(first)) {
      AES_CLUSTER_UNROLLED
      for (u32 i = 0; i < batch_blocks; ++i)
        store_words(output + offset(first) + offset(i * warp_lanes), batch[i]);
    } else {
      AES_CLUSTER_UNROLLED
      for (u32 i = 0; i < batch_blocks; ++i) store(first + i * warp_lanes, batch[i]);
    }
  }

  [[nodiscard]] AES_CLUSTER_INLINE Words load(u32 block) const {
    if (block < whole_blocks) return load_words(input + offset(block));
    u64 low = 0, high = 0;
    AES_CLUSTER_ROLLED
    for (u32 i = block == whole_blocks ? tail_bytes : 0; i > 0; --i) {
      high = high << 8 | low >> 56;
      low = low << 8 | input[offset(block) + i - 1];
    }
    return words_of(low, high);
  }

  AES_CLUSTER_INLINE void store(u32 block, const Words& value) const {
    if (block < whole_blocks) {
      store_words(output + offset(block), value);
    } else if (block == whole_blocks) {
      AES_CLUSTER_ROLLED
      for (u32 i = 0; i < tail_bytes; ++i) output[offset(block) + i] = byte_at(value, i);
    }
  }

  [[nodiscard]] AES_CLUSTER_INLINE bool holds_batch(u32 first) const {
    return first < whole_blocks && first + group_blocks - warp_lanes < whole_blocks;
  }

  AES_CLUSTER_INLINE static u64 offset(u32 block) { return u64{block} * sizeof(Words); }
};

AES_CLUSTER_INLINE BlockSpan span_of(const u8* input, u8* output, u64 bytes) {
  return {input, output, static_cast<u32>(bytes / sizeof(Words)), static_cast<u32>(bytes % sizeof(Words))};
}

}  // namespace aes_cluster::kernels
