#pragma once

// GHASH's field, GF(2^128) modulo x^128 + x^7 + x^2 + x + 1. Bit i of word w of an element is the
// coefficient of x^(32w + i). Neither way of multiplying has a branch or a table.

#include "cuda/kernels/words.hpp"

namespace aes_cluster::kernels {

constexpr u32 x_to_the_128 = 0x87;

// Converts a block to a field element, or back. GCM numbers the bits of each byte from the top.
AES_CLUSTER_INLINE Words reflect(const Words& w) {
  return {reverse_bits_in_bytes(w[0]), reverse_bits_in_bytes(w[1]), reverse_bits_in_bytes(w[2]),
          reverse_bits_in_bytes(w[3])};
}

AES_CLUSTER_INLINE Words times_x(const Words& a) {
  return {a[0] << 1 ^ (a[3] >> 31) * x_to_the_128, a[1] << 1 | a[0] >> 31, a[2] << 1 | a[1] >> 31,
          a[3] << 1 | a[2] >> 31};
}

// An integer product of every fourth bit adds at most 8 ones at a position. That fits in the 4 bits before
// the next position, so no carry reaches it, and the sum's lowest bit is the carry-less result.
AES_CLUSTER_INLINE u64 carryless_32(u32 a, u32 b) {
  constexpr u32 every_fourth = 0x11111111;
  u64 product = 0;
  AES_CLUSTER_UNROLLED
  for (u32 phase = 0; phase < 4; ++phase) {
    u64 sum = 0;
    for (u32 i = 0; i < 4; ++i) sum ^= u64{a & every_fourth << i} * (b & every_fourth << (phase - i) % 4);
    product |= sum & join(every_fourth, every_fourth) << phase;
  }
  return product;
}

// Karatsuba's three products, here and in multiply_by_integers.
AES_CLUSTER_INLINE Words carryless_64(u32 a0, u32 a1, u32 b0, u32 b1) {
  const u64 low = carryless_32(a0, b0), high = carryless_32(a1, b1);
  const u64 middle = carryless_32(a0 ^ a1, b0 ^ b1) ^ low ^ high;
  return words_of(low ^ middle << 32, high ^ middle >> 32);
}

AES_CLUSTER_INLINE Words multiply_by_integers(const Words& a, const Words& b) {
  const Words low = carryless_64(a[0], a[1], b[0], b[1]), high = carryless_64(a[2], a[3], b[2], b[3]);
  const Words middle = carryless_64(a[0] ^ a[2], a[1] ^ a[3], b[0] ^ b[2], b[1] ^ b[3]) ^ low ^ high;
  u32 p[8] = {
      low[0],  low[1], low[2] ^ middle[0], low[3] ^ middle[1], high[0] ^ middle[2], high[1] ^ middle[3],
      high[2], high[3]};
  // The words are reduced from the top, so that the bits that word 7 carries into word 4 are reduced too.
  AES_CLUSTER_UNROLLED
  for (u32 i = 7; i >= 4; --i) {
    p[i - 4] ^= p[i] ^ p[i] << 1 ^ p[i] << 2 ^ p[i] << 7;
    p[i - 3] ^= p[i] >> 31 ^ p[i] >> 30 ^ p[i] >> 25;
  }
  return {p[0], p[1], p[2], p[3]};
}

// Adds the carry-less product of a and b to two limbs.
AES_CLUSTER_INLINE void add_product(u64& low, u64& high, u64 a, u64 b) {
#if defined(AES_CLUSTER_HAS_CLMAD) && defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm("clmad.lo.u64 %0, %1, %2, %0;" : "+l"(low) : "l"(a), "l"(b));
  asm("clmad.hi.u64 %0, %1, %2, %0;" : "+l"(high) : "l"(a), "l"(b));
#else
  const Words halves = words_of(a, b);
  const Words product = carryless_64(halves[0], halves[1], halves[2], halves[3]);
  low ^= join(product[0], product[1]);
  high ^= join(product[2], product[3]);
#endif
}

// This takes twelve clmad instructions and no others. Karatsuba's method would replace two of them with XORs,
// but those run on the logic unit, which AES needs.
AES_CLUSTER_INLINE Words multiply_by_clmad(const Words& a, const Words& b) {
  const u64 a0 = join(a[0], a[1]), a1 = join(a[2], a[3]), b0 = join(b[0], b[1]), b1 = join(b[2], b[3]);
  u64 p0 = 0, p1 = 0, p2 = 0, p3 = 0;
  add_product(p0, p1, a0, b0);
  add_product(p2, p3, a1, b1);
  add_product(p1, p2, a0, b1);
  add_product(p1, p2, a1, b0);
  add_product(p1, p2, p3, x_to_the_128);
  add_product(p0, p1, p2, x_to_the_128);
  return words_of(p0, p1);
}

}  // namespace aes_cluster::kernels
