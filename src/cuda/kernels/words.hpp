#pragma once

// The values that the kernels compute on, and the GPU instructions that they use. Each instruction also has a
// version in plain C++, so every .hpp in this folder compiles, and is tested, without nvcc.

#include <array>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define AES_CLUSTER_INLINE __host__ __device__ __forceinline__
#else
#define AES_CLUSTER_INLINE inline
#endif

#ifdef __CUDA_ARCH__
#define AES_CLUSTER_PRAGMA(text) _Pragma(#text)
#else
#define AES_CLUSTER_PRAGMA(text)
#endif
#define AES_CLUSTER_UNROLLED AES_CLUSTER_PRAGMA(unroll)
#define AES_CLUSTER_ROLLED AES_CLUSTER_PRAGMA(unroll 1)

namespace aes_cluster::kernels {

using u8 = std::uint8_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

constexpr u32 warp_lanes = 32;

// Sixteen bytes as they lie in memory. As an AES state, word c is column c and its lowest byte is row 0.
struct alignas(16) Words {
  u32 word[4];

  AES_CLUSTER_INLINE u32& operator[](u32 i) { return word[i]; }
  AES_CLUSTER_INLINE u32 operator[](u32 i) const { return word[i]; }
  AES_CLUSTER_INLINE Words operator^(const Words& other) const {
    return {word[0] ^ other[0], word[1] ^ other[1], word[2] ^ other[2], word[3] ^ other[3]};
  }
  AES_CLUSTER_INLINE Words& operator^=(const Words& other) { return *this = *this ^ other; }
};

// A warp works on a group of 256 blocks at a time. A lane's batch is every 32nd of them.
constexpr u32 batch_blocks = 8;
constexpr u32 group_blocks = batch_blocks * warp_lanes;
using Batch = std::array<Words, batch_blocks>;

// On the GPU, `from` and `to` must be multiples of 16.
AES_CLUSTER_INLINE Words load_words(const void* from) {
#ifdef __CUDA_ARCH__
  const uint4 value = *static_cast<const uint4*>(from);
  return {value.x, value.y, value.z, value.w};
#else
  Words value;
  std::memcpy(&value, from, sizeof value);
  return value;
#endif
}

AES_CLUSTER_INLINE void store_words(void* to, const Words& value) {
#ifdef __CUDA_ARCH__
  *static_cast<uint4*>(to) = {value[0], value[1], value[2], value[3]};
#else
  std::memcpy(to, &value, sizeof value);
#endif
}

// A place in shared memory as a number: 32 bits on the GPU, so that one instruction can make all of it.
#ifdef __CUDA_ARCH__
using SharedAddress = u32;
#else
using SharedAddress = std::uintptr_t;
#endif

AES_CLUSTER_INLINE SharedAddress shared_address(const void* pointer) {
#ifdef __CUDA_ARCH__
  return static_cast<u32>(__cvta_generic_to_shared(pointer));
#else
  return reinterpret_cast<std::uintptr_t>(pointer);
#endif
}

AES_CLUSTER_INLINE const void* shared_pointer(SharedAddress address) {
#ifdef __CUDA_ARCH__
  return __cvta_shared_to_generic(address);
#else
  return reinterpret_cast<const void*>(address);
#endif
}

AES_CLUSTER_INLINE u64 join(u32 low, u32 high) { return u64{high} << 32 | low; }

AES_CLUSTER_INLINE Words words_of(u64 low, u64 high) {
  return {static_cast<u32>(low), static_cast<u32>(low >> 32), static_cast<u32>(high),
          static_cast<u32>(high >> 32)};
}

// PRMT. Nibble i of `picks` names byte i of the result: 0 to 3 from `low`, 4 to 7 from `high`.
// Adding 8 fills the byte with that byte's top bit instead.
AES_CLUSTER_INLINE u32 pick_bytes(u32 low, u32 high, u32 picks) {
  u32 result = 0;
#ifdef __CUDA_ARCH__
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(picks));
#else
  for (u32 i = 0; i < 4; ++i, picks >>= 4) {
    const u32 byte = static_cast<u8>(join(low, high) >> 8 * (picks & 7));
    result |= ((picks & 8) != 0 ? (byte >> 7) * 0xff : byte) << 8 * i;
  }
#endif
  return result;
}

AES_CLUSTER_INLINE u32 swap_bytes(u32 word) { return pick_bytes(word, 0, 0x0123); }

// Moves each byte up by `places`, 0 to 4.
AES_CLUSTER_INLINE u32 rotate_bytes(u32 word, u32 places) {
  return places % 4 == 0 ? word : pick_bytes(word, 0, 0x32103210U >> 4 * (4 - places));
}

// base + 128 * (byte `position` of `word`). DP4A does it in one step on the multiplier, which AES leaves
// idle.
AES_CLUSTER_INLINE SharedAddress add_byte_times_128(SharedAddress base, u32 word, u32 position) {
#ifdef __CUDA_ARCH__
  return __dp4a(word, 128U << 8 * position, base);
#else
  return base + 128 * (word >> 8 * position & 0xff);
#endif
}

// The bits of `ones` where `mask` is set, and of `zeros` elsewhere. nvcc would spend two LOP3 on it.
AES_CLUSTER_INLINE u32 pick_bits(u32 mask, u32 ones, u32 zeros) {
#ifdef __CUDA_ARCH__
  u32 result;
  asm("lop3.b32 %0, %1, %2, %3, 0xe2;" : "=r"(result) : "r"(ones), "r"(mask), "r"(zeros));
  return result;
#else
  return (ones & mask) | (zeros & ~mask);
#endif
}

AES_CLUSTER_INLINE u32 reverse_bits_in_bytes(u32 word) {
#ifdef __CUDA_ARCH__
  return swap_bytes(__brev(word));
#else
  word = pick_bits(0x0f0f0f0f, word >> 4, word << 4);
  word = pick_bits(0x33333333, word >> 2, word << 2);
  return pick_bits(0x55555555, word >> 1, word << 1);
#endif
}

}  // namespace aes_cluster::kernels
