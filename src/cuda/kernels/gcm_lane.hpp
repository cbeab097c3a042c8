#pragma once

// One lane's part in sealing or opening a chunk. With n blocks of ciphertext C[i] and the length block L,
//
//   tag  =  AES(nonce, 1)  +  L H  +  sum of C[i] H^(n + 1 - i)
//
// tag_mask gives the first two terms, and transform_part gives a lane's share of the sum.

#include "cuda/kernels/block_span.hpp"
#include "cuda/kernels/ghash.hpp"
#include "cuda/kernels/table_aes.hpp"
#include "format/task.hpp"

namespace aes_cluster::kernels {

constexpr u32 chunk_groups = chunk_bytes / block_bytes / group_blocks;

// The groups of one chunk that a warp takes in one go.
struct ChunkPart {
  u32 chunk;
  u32 first_group;
  u32 groups;
};

// Cuts `chunks` chunks into parts, and returns part `number`. Each part has a fixed cost, so most parts are
// whole chunks. The last few chunks are cut into single groups, so that the warps finish together and a small
// task has work for all of them.
AES_CLUSTER_INLINE ChunkPart part_of_chunks(u32 chunks, u32 number) {
  constexpr u32 split_chunks = 8;
  const u32 whole = chunks > split_chunks ? chunks - split_chunks : 0;
  if (number < whole) return {number, 0, chunk_groups};
  return {whole + (number - whole) / chunk_groups, (number - whole) % chunk_groups, 1};
}

struct GcmRun {
  const u8* input;
  u8* output;
  Words base_nonce;
  u64 first_chunk;  // its number in the message; elsewhere chunks count from this one
  u64 plaintext_bytes;
  u32 chunks;
  bool sealing;

  // The chunk's nonce, as a counter block whose counter is zero.
  [[nodiscard]] AES_CLUSTER_INLINE Words nonce(u32 chunk) const {
    const Words number = words_of(first_chunk + chunk, 0);
    return {base_nonce[0], base_nonce[1] ^ swap_bytes(number[1]), base_nonce[2] ^ swap_bytes(number[0]), 0};
  }

  // The counter block whose encryption masks the tag.
  [[nodiscard]] AES_CLUSTER_INLINE Words first_block(u32 chunk) const {
    return nonce(chunk) ^ Words { 0, 0, 0, swap_bytes(1) };
  }

  [[nodiscard]] AES_CLUSTER_INLINE u32 bytes(u32 chunk) const {
    const u64 rest = plaintext_bytes - chunk * chunk_bytes;
    return static_cast<u32>(rest < chunk_bytes ? rest : chunk_bytes);
  }

  // The chunk's input and output without its tag, which comes straight after the ciphertext.
  [[nodiscard]] AES_CLUSTER_INLINE BlockSpan span(u32 chunk) const {
    const u64 plain = chunk * chunk_bytes, sealed = sealed_chunk_offset(chunk);
    return span_of(input + (sealing ? plain : sealed), output + (sealing ? sealed : plain), bytes(chunk));
  }
};

template <class Hash>
AES_CLUSTER_INLINE Words length_term(const KeyMaterial& keys, u32 bytes) {
  return reflect(Hash::multiply(reflect({0, 0, 0, swap_bytes(8 * bytes)}), keys.hash_powers[1]));
}

template <class Hash, u32 Count>
AES_CLUSTER_INLINE Words tag_mask(const TableAes<Count>& aes, const KeyMaterial& keys, const GcmRun& run,
                                  u32 chunk) {
  return aes.encrypt(run.first_block(chunk)) ^ length_term<Hash>(keys, run.bytes(chunk));
}

// The terms of the state after two rounds (see rounds.hpp) for one nonce, at five lookups each.
template <u32 Count>
class NonceTerms {
 public:
  AES_CLUSTER_INLINE NonceTerms(const TableAes<Count>& aes, const Words& nonce)
      : aes_(aes), columns_(aes.key(1)) {
    const Words state = nonce ^ aes.key(0);
    AES_CLUSTER_UNROLLED
    for (u32 c = 0; c < 3; ++c) {
      for (u32 row = 0; row < 4; ++row) columns_[(c - row) % 4] ^= aes.share(state[c], row);
    }
    counter_key_ = state[3];
  }

  // The term for the counter's byte at `position`, counted from the lowest. The first round moves that byte
  // to the column of the same number.
  [[nodiscard]] AES_CLUSTER_INLINE Words term(u32 position, u32 byte) const {
    const u32 counter_row = 3 - position;
    const u32 column = columns_[position] ^ aes_.share(counter_key_ ^ byte << 8 * counter_row, counter_row);
    Words result;
    AES_CLUSTER_UNROLLED
    for (u32 row = 0; row < 4; ++row) result[(position - row) % 4] = aes_.share(column, row);
    return result;
  }

 private:
  TableAes<Count> aes_;
  Words columns_;  // the state after the first round, without what the counter's bytes add
  u32 counter_key_;
};

// A lane's counter blocks after two rounds, group by group. Block i has counter i + 2, so the last two blocks
// of a group take their second byte from the next group.
template <u32 Count>
class ChunkCounters {
 public:
  AES_CLUSTER_INLINE ChunkCounters(const TableAes<Count>& aes, const Words& nonce, u32 first_group, u32 lane)
      : terms_(aes, nonce), upcoming_(terms_.term(1, first_group)), carries_(lane + 2 >= warp_lanes) {
    const Words fixed = terms_.term(2, 0) ^ terms_.term(3, 0) ^ aes.key(2);
    AES_CLUSTER_UNROLLED
    for (u32 i = 0; i < batch_blocks; ++i)
      lowest_bytes_[i] = fixed ^ terms_.term(0, (lane + i * warp_lanes + 2) % 256);
  }

  // Call it for each group in order.
  AES_CLUSTER_INLINE Batch next(u32 group) {
    const Words current = upcoming_;
    upcoming_ = terms_.term(1, group + 1);
    Batch states = lowest_bytes_;
    TableAes<Count>::add_to_all(states, current);
    if (carries_) states.back() ^= current ^ upcoming_;
    return states;
  }

 private:
  NonceTerms<Count> terms_;
  Words upcoming_;
  bool carries_;
  Batch lowest_bytes_;
};

// Horner's rule over a batch. Shifting the batch keeps it in registers even where the loop is not unrolled.
template <class Hash>
AES_CLUSTER_INLINE Words absorb(const Hash& hash, Words sum, Batch ciphertext, const BlockSpan& span,
                                u32 first) {
  AES_CLUSTER_PRAGMA(unroll Hash::unrolled_blocks)
  for (u32 i = 0; i < batch_blocks; ++i) {
    const u32 block = first + i * warp_lanes;
    if (block >= span.whole_blocks) {
      if (block >= span.blocks()) break;
      ciphertext[0] = first_bytes(ciphertext[0], span.tail_bytes);
    }
    sum = hash.times_stride(sum, first % warp_lanes) ^ reflect(ciphertext[0]);
    AES_CLUSTER_UNROLLED
    for (u32 j = 1; j < batch_blocks; ++j) ciphertext[j - 1] = ciphertext[j];
  }
  return sum;
}

// A lane has hashed its blocks before block `end`. This multiplies its sum by the power of H that the rest of
// the chunk's `blocks` blocks would add. If the chunk stops short of `end`, blocks_after wraps below zero,
// but is still right modulo 32.
template <class Hash>
AES_CLUSTER_INLINE Words align_hash_sum(const KeyMaterial& keys, Words sum, u32 lane, u32 end, u32 blocks) {
  const u32 blocks_after = blocks - 1 - (end - warp_lanes + lane);
  if (end < blocks) sum = Hash::multiply(sum, load_words(&keys.stride_powers[blocks_after / warp_lanes]));
  return Hash::multiply(sum, load_words(&keys.hash_powers[blocks_after % warp_lanes + 2]));
}

// `finish` takes a batch through the rounds after the second.
template <u32 Count, class Finish, class Hash>
AES_CLUSTER_INLINE Words transform_part(const TableAes<Count>& aes, const Finish& finish, const Hash& hash,
                                        const KeyMaterial& keys, const GcmRun& run, ChunkPart part,
                                        u32 lane) {
  const BlockSpan span = run.span(part.chunk);
  const u32 end_group = part.first_group + part.groups;
  ChunkCounters<Count> counters(aes, run.nonce(part.chunk), part.first_group, lane);
  Words sum{};
  AES_CLUSTER_ROLLED
  for (u32 group = part.first_group; group < end_group && group * group_blocks < span.blocks(); ++group) {
    const u32 first = group * group_blocks + lane;
    Batch output = finish(counters.next(group));
    const Batch input = span.load_batch(first);
    AES_CLUSTER_UNROLLED
    for (u32 i = 0; i < batch_blocks; ++i) output[i] ^= input[i];
    span.store_batch(first, output);
    if (!run.sealing) output = input;
    sum = absorb(hash, sum, output, span, first);
  }
  return reflect(align_hash_sum<Hash>(keys, sum, lane, end_group * group_blocks, span.blocks()));
}

// One thread writes the tag, or checks it and erases a chunk that fails. Returns whether the chunk is sound.
AES_CLUSTER_INLINE bool settle_tag(const GcmRun& run, u32 chunk, const Words& tag) {
  const BlockSpan span = run.span(chunk);
  const u32 at = run.bytes(chunk);
  u32 difference = 0;
  // By bytes, since a short chunk's tag is not aligned.
  AES_CLUSTER_UNROLLED
  for (u32 i = 0; i < tag_bytes; ++i) {
    if (run.sealing) {
      span.output[at + i] = byte_at(tag, i);
    } else {
      difference |= span.input[at + i] ^ byte_at(tag, i);
    }
  }
  if (difference == 0) return true;
  AES_CLUSTER_ROLLED
  for (u32 block = 0; block < span.blocks(); ++block) span.store(block, {});
  return false;
}

}  // namespace aes_cluster::kernels
