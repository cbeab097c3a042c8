#pragma once

// Three ways to do GHASH's multiplications. A lane hashes every 32nd block of a chunk, so nearly all of its
// multiplications are by H^32, which is called the stride. An object of each type lives in shared memory, and
// threads fill it in `pieces` parts. `unrolled_blocks` is small because a hybrid kernel barely fits the
// instruction cache.

#include "cuda/kernels/field.hpp"
#include "cuda/kernels/key_material.hpp"

namespace aes_cluster::kernels {

template <bool Clmad>
struct ComputedHash {
  static constexpr u32 pieces = 1;
  static constexpr u32 unrolled_blocks = Clmad ? 4 : 1;

  Words stride;

  AES_CLUSTER_INLINE void fill(u32 /*piece*/, const KeyMaterial& keys) {
    stride = keys.hash_powers[warp_lanes];
  }

  AES_CLUSTER_INLINE static Words multiply(const Words& a, const Words& b) {
    if constexpr (Clmad) {
      return multiply_by_clmad(a, b);
    } else {
      return multiply_by_integers(a, b);
    }
  }

  [[nodiscard]] AES_CLUSTER_INLINE Words times_stride(const Words& a, u32 /*lane*/) const {
    return multiply(a, stride);
  }
};

using IntegerHash = ComputedHash<false>;
using ClmadHash = ComputedHash<true>;

// The stride times each value of each of an element's 16 bytes:
//
//   byte offset  =  32768 * (position / 8)  +  128 * value  +  16 * (position % 8)
//
// A 16-byte load serves eight neighbouring lanes at a time, and a position owns four of the 32 banks. At step
// s, lane n takes position s XOR (n % 8), so those eight lanes never share a bank, whatever the values.
struct TableHash {
  static constexpr u32 pieces = 16 * 32;
  static constexpr u32 unrolled_blocks = 1;
  static constexpr u32 half_entries = 8 * 256;

  std::array<Words, 2 * half_entries> entries;

  // Writes the eight entries of one position whose values share their low five bits.
  AES_CLUSTER_INLINE void fill(u32 piece, const KeyMaterial& keys) {
    const u32 position = piece % 16, low_bits = piece / 16;
    const Words* basis = &keys.stride_basis[8 * position];
    Batch products{};
    AES_CLUSTER_UNROLLED
    for (u32 bit = 0; bit < 8; ++bit) {
      const Words term = load_words(basis + bit);
      AES_CLUSTER_UNROLLED
      for (u32 i = 0; i < 8; ++i) {
        if (((bit < 5 ? low_bits >> bit : i >> (bit - 5)) & 1) != 0) products[i] ^= term;
      }
    }
    AES_CLUSTER_UNROLLED
    for (u32 i = 0; i < 8; ++i) {
      store_words(&entries[position / 8 * half_entries + 8 * (32 * i + low_bits) + position % 8],
                  products[i]);
    }
  }

  AES_CLUSTER_INLINE static Words multiply(const Words& a, const Words& b) {
    return multiply_by_integers(a, b);
  }

  // Where `lane` reads at `step`, 0 to 15, to multiply `a`.
  [[nodiscard]] AES_CLUSTER_INLINE SharedAddress address(const Words& a, u32 lane, u32 step) const {
    const u32 half = step / 8, turn = lane % 8;
    const u32 bytes =
        pick_bytes(a[2 * half], a[2 * half + 1], (step % 8 < 4 ? 0x3210 : 0x7654) ^ turn * 0x1111);
    return add_byte_times_128(shared_address(&entries[step % 8 ^ turn]), bytes, step % 4) +
           half * half_entries * 16;
  }

  [[nodiscard]] AES_CLUSTER_INLINE Words times_stride(const Words& a, u32 lane) const {
    Words product{};
    AES_CLUSTER_UNROLLED
    for (u32 step = 0; step < 16; ++step) product ^= load_words(shared_pointer(address(a, lane, step)));
    return product;
  }
};

}  // namespace aes_cluster::kernels
