#pragma once

// One lane's part in checking what a kernel has done. It computes the keystream and the tag again, and
// compares them with what lies in memory. The same test serves sealing and opening: the ciphertext must be
// the plaintext plus the keystream, and must have its tag.

#include "cuda/kernels/ctr_lane.hpp"
#include "cuda/kernels/gcm_lane.hpp"
#include "cuda/kernels/sliced_aes.hpp"

namespace aes_cluster::kernels {

// The keystream for the counters `first`, first + 32, and so on. It takes none of the first pass's short cuts
// through the first two rounds.
AES_CLUSTER_INLINE Batch plain_keystream(const SlicedAes& aes, const Words& prefix, u32 first) {
  Batch counters;
  AES_CLUSTER_UNROLLED
  for (u32 i = 0; i < batch_blocks; ++i)
    counters[i] = {prefix[0], prefix[1], prefix[2], swap_bytes(first + i * warp_lanes)};
  SlicedAes::State state = SlicedAes::pack(counters);
  aes.add_key(state, 0);
  aes.finish(state, 1);
  return SlicedAes::unpack(state);
}

// A span whose loads read what the first pass wrote.
AES_CLUSTER_INLINE BlockSpan written_by(BlockSpan span) {
  span.input = span.output;
  return span;
}

// Zero if the two batches are equal in all the bytes that the span has.
AES_CLUSTER_INLINE u32 differences(const Batch& one, const Batch& other, const BlockSpan& span, u32 first) {
  const bool all_whole = span.holds_batch(first);
  u32 bits = 0;
  AES_CLUSTER_UNROLLED
  for (u32 i = 0; i < batch_blocks; ++i) {
    const u32 block = first + i * warp_lanes;
    Words both = one[i] ^ other[i];
    if (!all_whole && block >= span.whole_blocks)
      both = first_bytes(both, block == span.whole_blocks ? span.tail_bytes : 0);
    bits |= both[0] | both[1] | both[2] | both[3];
  }
  return bits;
}

AES_CLUSTER_INLINE Batch plus_input(Batch keystream, const BlockSpan& span, u32 first) {
  const Batch input = span.load_batch(first);
  AES_CLUSTER_UNROLLED
  for (u32 i = 0; i < batch_blocks; ++i) keystream[i] ^= input[i];
  return keystream;
}

// Zero if the lane's blocks of this group are right.
AES_CLUSTER_INLINE u32 check_group(const SlicedAes& aes, const CtrRun& run, u32 group, u32 lane) {
  const u32 counter = (run.first_counter / group_blocks + group) * group_blocks + lane;
  const u32 first = counter - run.first_counter;
  const Batch expected = plus_input(plain_keystream(aes, run.prefix, counter), run.span, first);
  return differences(expected, written_by(run.span).load_batch(first), run.span, first);
}

struct LaneFindings {
  u32 differences;  // zero if the lane's blocks are right
  Words hash;       // its share of the sum in the tag; see gcm_lane.hpp
};

// `keystream` gives the lane's batch for each group of the chunk, and is called in order.
template <class Keystream, class Hash>
AES_CLUSTER_INLINE LaneFindings check_chunk(const Keystream& keystream, const Hash& hash,
                                            const KeyMaterial& keys, const GcmRun& run, u32 chunk, u32 lane) {
  const BlockSpan span = run.span(chunk);
  const BlockSpan plain = run.sealing ? span : written_by(span);
  const BlockSpan sealed = run.sealing ? written_by(span) : span;
  u32 bits = 0;
  Words sum{};
  AES_CLUSTER_ROLLED
  for (u32 group = 0; group * group_blocks < span.blocks(); ++group) {
    const u32 first = group * group_blocks + lane;
    const Batch expected = plus_input(keystream(group), plain, first);
    const Batch ciphertext = sealed.load_batch(first);
    bits |= differences(expected, ciphertext, span, first);
    sum = absorb(hash, sum, ciphertext, span, first);
  }
  return {bits, reflect(align_hash_sum<Hash>(keys, sum, lane, chunk_groups * group_blocks, span.blocks()))};
}

// Zero if the lane's byte of the chunk's tag is that of `tag`. A short chunk's tag is not aligned.
AES_CLUSTER_INLINE u32 tag_difference(const GcmRun& run, u32 chunk, const Words& tag, u32 lane) {
  const BlockSpan span = run.span(chunk);
  const u32 position = lane % tag_bytes;
  return (run.sealing ? span.output : span.input)[run.bytes(chunk) + position] ^ byte_at(tag, position);
}

}  // namespace aes_cluster::kernels
