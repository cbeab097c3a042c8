#pragma once

// AES by T-tables, with one thread for a block or one for each of its columns.
//
// Every cipher in this folder has this shape:
//
//   Value         what one thread transforms
//   public_bytes  of shared memory, that hold no secret; they come first
//   fixed_bytes   of shared memory for the whole block; thread_bytes for each thread follow them
//   fill          prepares that memory; the block must synchronize afterwards
//   transform     encrypts or decrypts a Value

#include "cuda/designs/lookups.hpp"

namespace aes_cluster::designs {

// One column after a round, before the round key is added. `sources` are the columns that supply its rows.
template <class Tables>
AES_CLUSTER_INLINE u32 mixed_column(const ThreadContext& context, const Vector<4>& sources) {
  u32 column = 0;
  AES_CLUSTER_UNROLLED
  for (u32 row = 0; row < 4; ++row) column ^= Tables::entry(context, row, byte_of(sources[row], row));
  return column;
}

// The same for the last round. An entry holds the S-box's value in byte 1; an inverse entry's bytes add up to
// it, since 14 + 9 + 13 + 11 is 1 in AES's field.
template <class Tables>
AES_CLUSTER_INLINE u32 unmixed_column(const ThreadContext& context, const Vector<4>& sources) {
  u32 column = 0;
  AES_CLUSTER_UNROLLED
  for (u32 row = 0; row < 4; ++row) {
    u32 entry = Tables::entry(context, 0, byte_of(sources[row], row));
    if constexpr (Tables::direction == inverse) {
      entry ^= entry >> 16;
      entry ^= entry << 8;
    }
    column |= byte_of(entry, 1) << 8 * row;
  }
  return column;
}

// Each of the 16 entries also takes a byte extraction and an XOR.
template <class Tables>
constexpr RoundCost word_round_cost(u32 state_accesses) {
  constexpr RoundCost entry = Tables::entry_cost;
  return {16 * entry.lookups, entry.lookup_memory, state_accesses, 16 * (entry.arithmetic + 2)};
}

// Where the state lies between rounds. In shared memory there are two buffers, which swap each round.
enum class StateLayout : u8 {
  registers,
  contiguous,   // thread i has words 4i to 4i + 3, so four lanes meet in each bank
  interleaved,  // thread i of n has words i, i + n, i + 2n and i + 3n
};

template <class Tables, Memory KeyPlace, StateLayout Layout>
struct CoarseAes {
  using Value = Vector<4>;
  using Keys = KeySchedule<KeyPlace, Tables::bytes>;
  static constexpr u32 block_size = 16;
  static constexpr u32 public_bytes = Tables::bytes;
  static constexpr u32 fixed_bytes = Keys::end;
  static constexpr u32 thread_bytes = Layout == StateLayout::registers ? 0 : 2 * sizeof(Value);
  static constexpr RoundCost cost = word_round_cost<Tables>(Layout == StateLayout::registers ? 0 : 8);

  AES_CLUSTER_INLINE static void fill(const ThreadContext& context) {
    Tables::fill(context);
    Keys::fill(context);
  }

  AES_CLUSTER_INLINE static Value transform(const ThreadContext& context, Value state) {
    AES_CLUSTER_UNROLLED
    for (u32 c = 0; c < 4; ++c) state[c] ^= Keys::word(context, c);
    AES_CLUSTER_ROLLED
    for (u32 number = 1; number < context.rounds; ++number) state = round<false>(context, state, number);
    return round<true>(context, state, context.rounds);
  }

 private:
  template <bool Last>
  AES_CLUSTER_INLINE static Value round(const ThreadContext& context, Value state, u32 number) {
    if constexpr (Layout != StateLayout::registers) pass_through_buffer(context, state, number % 2);
    Value next;
    AES_CLUSTER_UNROLLED
    for (u32 c = 0; c < 4; ++c) {
      Value sources;
      AES_CLUSTER_UNROLLED
      for (u32 row = 0; row < 4; ++row) sources[row] = state[source_column(Tables::direction, c, row)];
      next[c] = Last ? unmixed_column<Tables>(context, sources) : mixed_column<Tables>(context, sources);
      next[c] ^= Keys::word(context, 4 * number + c);
    }
    return next;
  }

  // Without volatile, the compiler would keep the state in registers after all.
  AES_CLUSTER_INLINE static void pass_through_buffer(const ThreadContext& context, Value& state, u32 buffer) {
    constexpr bool interleaved = Layout == StateLayout::interleaved;
    volatile u32* const own = context.shared_words(fixed_bytes) + 4 * context.threads * buffer +
                              (interleaved ? 1 : 4) * context.thread;
    const u32 stride = interleaved ? context.threads : 1;
    AES_CLUSTER_UNROLLED
    for (u32 c = 0; c < 4; ++c) own[c * stride] = state[c];
    AES_CLUSTER_UNROLLED
    for (u32 c = 0; c < 4; ++c) state[c] = own[c * stride];
  }
};

// Four neighbouring threads trade columns through two buffers, with a barrier each round. The number of
// rounds is even, so a block's first round never writes the buffer that the last block's last round reads.
template <class Tables>
struct FineAes {
  using Value = Vector<1>;
  using Keys = KeySchedule<Memory::constant, Tables::bytes>;
  static constexpr u32 block_size = 16;
  static constexpr u32 public_bytes = Tables::bytes;
  static constexpr u32 fixed_bytes = Keys::end;
  static constexpr u32 thread_bytes = 2 * sizeof(Value);
  static constexpr RoundCost cost = word_round_cost<Tables>(20);

  AES_CLUSTER_INLINE static void fill(const ThreadContext& context) { Tables::fill(context); }

  AES_CLUSTER_INLINE static Value transform(const ThreadContext& context, Value column) {
    u32 state = column[0] ^ key(context, 0);
    AES_CLUSTER_ROLLED
    for (u32 number = 1; number < context.rounds; ++number) {
      state = mixed_column<Tables>(context, trade(context, state, number % 2)) ^ key(context, number);
    }
    return {unmixed_column<Tables>(context, trade(context, state, 0)) ^ key(context, context.rounds)};
  }

 private:
  AES_CLUSTER_INLINE static u32 key(const ThreadContext& context, u32 number) {
    return Keys::word(context, 4 * number + context.thread % 4);
  }

  AES_CLUSTER_INLINE static Vector<4> trade(const ThreadContext& context, u32 column, u32 buffer) {
    const u32 own = context.thread % 4;
    u32* const state = context.shared_words(fixed_bytes) + context.threads * buffer + context.thread - own;
    state[own] = column;
    context.synchronize();
    Vector<4> sources;
    AES_CLUSTER_UNROLLED
    for (u32 row = 0; row < 4; ++row) sources[row] = state[source_column(Tables::direction, own, row)];
    return sources;
  }
};

}  // namespace aes_cluster::designs
