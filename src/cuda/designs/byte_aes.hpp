#pragma once

// AES as FIPS 197 writes it: four steps on sixteen bytes, with the S-box as the only table.

#include "cuda/designs/context.hpp"

namespace aes_cluster::designs {

enum class Mixing : u8 {
  branching,  // a field multiplication for each matrix entry, reduced by an `if`
  masked,     // the same, reduced by arithmetic
  merged,     // one doubling for each byte, and so fewer values alive; encryption only
};

// Tuned unrolls the nine rounds that every key size has, and fetches the round keys with __ldg.
template <Direction Way, Memory BoxPlace, Memory KeyPlace, Mixing Mix, bool Tuned = false>
struct ByteAes {
  static_assert(BoxPlace != Memory::shared && (Mix != Mixing::merged || Way == forward));

  using Value = Vector<4>;
  using Keys = KeySchedule<KeyPlace, 0, Tuned>;
  static constexpr u32 block_size = 16;
  static constexpr u32 public_bytes = 0;
  static constexpr u32 fixed_bytes = Keys::end;
  static constexpr u32 thread_bytes = 0;
  // The arithmetic for each byte is one operation for the S-box's address, two to add the key, and those of
  // MixColumns, where each doubling takes four.
  static constexpr RoundCost cost{16, BoxPlace, 0, 16 * (3 + (Mix == Mixing::merged ? 8 : 12))};

  AES_CLUSTER_INLINE static void fill(const ThreadContext& context) { Keys::fill(context); }

  AES_CLUSTER_INLINE static Value transform(const ThreadContext& context, const Value& block) {
    constexpr u32 unrolled_rounds = Tuned && Mix != Mixing::merged ? 9 : 0;
    State state;
    AES_CLUSTER_UNROLLED
    for (u32 i = 0; i < 16; ++i) state[i] = byte_of(block[i / 4], i % 4);
    add_round_key(context, state, 0);
    AES_CLUSTER_UNROLLED
    for (u32 number = 1; number < unrolled_rounds + 1; ++number) round(context, state, number);
    AES_CLUSTER_ROLLED
    for (u32 number = unrolled_rounds + 1; number < context.rounds; ++number) round(context, state, number);
    substitute_and_shift(context, state);
    add_round_key(context, state, context.rounds);
    Value result{};
    AES_CLUSTER_UNROLLED
    for (u32 i = 0; i < 16; ++i) result[i / 4] |= state[i] << 8 * (i % 4);
    return result;
  }

 private:
  using State = std::array<u32, 16>;  // a byte in each; row r of column c is at 4c + r

  AES_CLUSTER_INLINE static void round(const ThreadContext& context, State& state, u32 number) {
    substitute_and_shift(context, state);
    mix_columns(state);
    add_round_key(context, state, number);
  }

  AES_CLUSTER_INLINE static void add_round_key(const ThreadContext& context, State& state, u32 number) {
    AES_CLUSTER_UNROLLED
    for (u32 i = 0; i < 16; ++i) state[i] ^= byte_of(Keys::word(context, 4 * number + i / 4), i % 4);
  }

  AES_CLUSTER_INLINE static void substitute_and_shift(const ThreadContext& context, State& state) {
    const u8* const box =
        (BoxPlace == Memory::constant ? context.constant_tables : context.global_tables)[Way].box;
    const State before = state;
    AES_CLUSTER_UNROLLED
    for (u32 i = 0; i < 16; ++i) state[i] = box[before[4 * source_column(Way, i / 4, i % 4) + i % 4]];
  }

  AES_CLUSTER_INLINE static void mix_columns(State& state) {
    const State before = state;
    AES_CLUSTER_UNROLLED
    for (u32 i = 0; i < 16; ++i) {
      const auto below = [&](u32 rows) { return before[i / 4 * 4 + (i + rows) % 4]; };
      if constexpr (Mix == Mixing::merged) {
        state[i] = twice(below(0) ^ below(1)) ^ below(1) ^ below(2) ^ below(3);
      } else if constexpr (Way == forward) {
        state[i] = times<2>(below(0)) ^ times<3>(below(1)) ^ below(2) ^ below(3);
      } else {
        state[i] = times<14>(below(0)) ^ times<11>(below(1)) ^ times<13>(below(2)) ^ times<9>(below(3));
      }
    }
  }

  template <u32 Factor>
  AES_CLUSTER_INLINE static u32 times(u32 byte) {
    if constexpr (Factor == 1) {
      return byte;
    } else {
      return (Factor % 2 != 0 ? byte : 0) ^ times<Factor / 2>(twice(byte));
    }
  }

  AES_CLUSTER_INLINE static u32 twice(u32 byte) {
    if constexpr (Mix == Mixing::branching) {
      if ((byte & 0x80) != 0) return byte << 1 ^ 0x11b;
      return byte << 1;
    } else {
      return kernels::times_two(byte);
    }
  }
};

}  // namespace aes_cluster::designs
