#pragma once

// AES on eight blocks at once by logic alone: no address and no branch depends on the key or the data.
//
//   planes[b][r], byte c, bit i  =  bit b of the byte at row r, column c of block i
//
// This is the "barrel-shiftrows" order of Adomnicai and Peyrin. The state is 32 registers, and ShiftRows
// rotates 24 of them. One register for each bit of the state would save the rotations, but its 128
// registers would leave room for too few warps.

#include "cuda/kernels/sbox_circuit.hpp"

namespace aes_cluster::kernels {

using Planes = std::array<Words, 8>;

// Transposes a block, so that its columns become rows.
AES_CLUSTER_INLINE Words transpose_bytes(const Words& w) {
  const u32 low01 = pick_bytes(w[0], w[1], 0x5140), high01 = pick_bytes(w[0], w[1], 0x7362);
  const u32 low23 = pick_bytes(w[2], w[3], 0x5140), high23 = pick_bytes(w[2], w[3], 0x7362);
  return {pick_bytes(low01, low23, 0x5410), pick_bytes(low01, low23, 0x7632),
          pick_bytes(high01, high23, 0x5410), pick_bytes(high01, high23, 0x7632)};
}

// Exchanges one bit of the array index with the same bit of the position within a byte.
template <u32 Distance, u32 LowBits>
AES_CLUSTER_INLINE void exchange_bits(Planes& planes) {
  AES_CLUSTER_UNROLLED
  for (u32 i = 0; i < 8; ++i) {
    if ((i & Distance) != 0) continue;
    for (u32 row = 0; row < 4; ++row) {
      const u32 low = planes[i][row], high = planes[i + Distance][row];
      planes[i][row] = pick_bits(LowBits, low, high << Distance);
      planes[i + Distance][row] = pick_bits(LowBits, low >> Distance, high);
    }
  }
}

AES_CLUSTER_INLINE void transpose_bits(Planes& planes) {
  exchange_bits<1, 0x55555555>(planes);
  exchange_bits<2, 0x33333333>(planes);
  exchange_bits<4, 0x0f0f0f0f>(planes);
}

// The plane for one bit of eight copies of the same block.
AES_CLUSTER_INLINE Words spread_bit(const Words& block, u32 bit) {
  Words rows = transpose_bytes(block);
  AES_CLUSTER_UNROLLED
  for (u32& row : rows.word) row = pick_bytes(row << (7 - bit), 0, 0xba98);
  return rows;
}

AES_CLUSTER_INLINE Planes spread(const Words& block) {
  Planes planes;
  AES_CLUSTER_UNROLLED
  for (u32 bit = 0; bit < 8; ++bit) planes[bit] = spread_bit(block, bit);
  return planes;
}

class SlicedAes {
 public:
  using State = Planes;

  // `keys` holds the rounds + 1 round keys, each as planes from spread_bit.
  AES_CLUSTER_INLINE SlicedAes(const Planes* keys, u32 rounds) : keys_(keys), rounds_(rounds) {}

  AES_CLUSTER_INLINE static State pack(Batch blocks) {
    AES_CLUSTER_UNROLLED
    for (Words& block : blocks) block = transpose_bytes(block);
    transpose_bits(blocks);
    return blocks;
  }

  AES_CLUSTER_INLINE static Batch unpack(State state) {
    transpose_bits(state);
    AES_CLUSTER_UNROLLED
    for (Words& block : state) block = transpose_bytes(block);
    return state;
  }

  AES_CLUSTER_INLINE static void add_to_all(State& state, const Words& block) {
    add(state, spread(block).data());
  }

  AES_CLUSTER_INLINE void add_key(State& state, u32 number) const { add(state, keys_[number].data()); }

  AES_CLUSTER_INLINE void round(State& state, u32 number) const {
    substitute_and_shift(state);
    mix_columns(state);
    add_key(state, number);
  }

  // Every round from number `first` on.
  AES_CLUSTER_INLINE void finish(State& state, u32 first) const {
    AES_CLUSTER_ROLLED
    for (u32 number = first;; ++number) {
      substitute_and_shift(state);
      if (number == rounds_) break;
      mix_columns(state);
      add_key(state, number);
    }
    add_key(state, rounds_);
  }

 private:
  AES_CLUSTER_INLINE static void add(State& state, const Words* planes) {
    AES_CLUSTER_UNROLLED
    for (u32 bit = 0; bit < 8; ++bit) state[bit] ^= load_words(planes + bit);
  }

  AES_CLUSTER_INLINE static void substitute_and_shift(State& state) {
    AES_CLUSTER_UNROLLED
    for (u32 row = 0; row < 4; ++row) {
      BitPlanes bits;
      for (u32 bit = 0; bit < 8; ++bit) bits[bit] = state[bit][row];
      bits = substitute_planes(bits);
      for (u32 bit = 0; bit < 8; ++bit) state[bit][row] = rotate_bytes(bits[bit], 4 - row);
    }
  }

  AES_CLUSTER_INLINE static Words rows_up(const Words& w, u32 by) {
    return {w[by % 4], w[(by + 1) % 4], w[(by + 2) % 4], w[(by + 3) % 4]};
  }

  // With pair[r] = a[r] + a[r+1], row r becomes 2 pair[r] + a[r+1] + pair[r+2].
  // Doubling moves each plane up by one, and adds the top plane at the bits of 0x1b.
  AES_CLUSTER_INLINE static void mix_columns(State& state) {
    Planes pairs;
    AES_CLUSTER_UNROLLED
    for (u32 bit = 0; bit < 8; ++bit) pairs[bit] = state[bit] ^ rows_up(state[bit], 1);
    AES_CLUSTER_UNROLLED
    for (u32 bit = 0; bit < 8; ++bit) {
      state[bit] = rows_up(state[bit], 1) ^ rows_up(pairs[bit], 2);
      if (bit != 0) state[bit] ^= pairs[bit - 1];
      if ((0x1b >> bit & 1) != 0) state[bit] ^= pairs[7];
    }
  }

  const Planes* keys_;
  u32 rounds_;
};

}  // namespace aes_cluster::kernels
