#pragma once

// Blowfish, from Schneier's description. Decryption is the same with the subkeys reversed. The S-boxes are
// made from the key, so they are secret.

#include "cuda/designs/context.hpp"

namespace aes_cluster::designs {

enum class BoxLayout : u8 {
  global,  // as the key schedule leaves them
  shared,  // one copy; lanes conflict
  spread,  // in global memory, with a 128-byte segment for each entry
  banked,  // one copy for each bank: byte offset = 32768 * box + 128 * entry + 4 * lane
};

template <BoxLayout Layout>
struct Blowfish {
  using Value = Vector<2>;
  using Keys = KeySchedule<Memory::constant, 0>;
  static constexpr u32 copies = Layout == BoxLayout::banked   ? warp_lanes
                                : Layout == BoxLayout::shared ? 1
                                                              : 0;
  static constexpr u32 block_size = 8;
  static constexpr u32 public_bytes = 0;
  static constexpr u32 fixed_bytes = 4 * blowfish_box_words * copies;
  static constexpr u32 thread_bytes = 0;
  // A round has two additions, three XORs and four lookups. A lookup's address takes one operation in the
  // banked layout, and two in the others.
  static constexpr RoundCost cost{4, copies == 0 ? Memory::global : Memory::shared, 0,
                                  Layout == BoxLayout::banked ? 9 : 13};

  AES_CLUSTER_INLINE static void fill(const ThreadContext& context) {
    if constexpr (copies != 0)
      context.fill(0, fixed_bytes / 4, [&](u32 i) { return context.boxes[i / copies]; });
  }

  AES_CLUSTER_INLINE static Value transform(const ThreadContext& context, const Value& block) {
    const Value halves = encipher(context, {kernels::swap_bytes(block[0]), kernels::swap_bytes(block[1])});
    return {kernels::swap_bytes(halves[0]), kernels::swap_bytes(halves[1])};
  }

  // Transforms a block whose halves are given as numbers. Each pass does two rounds, so the halves need no
  // swap.
  AES_CLUSTER_INLINE static Value encipher(const ThreadContext& context, const Value& halves) {
    u32 left = halves[0] ^ Keys::word(context, 0), right = halves[1];
    AES_CLUSTER_UNROLLED
    for (u32 number = 1; number < blowfish_rounds; number += 2) {
      right ^= scramble(context, left) ^ Keys::word(context, number);
      left ^= scramble(context, right) ^ Keys::word(context, number + 1);
    }
    return {right ^ Keys::word(context, blowfish_rounds + 1), left};
  }

 private:
  AES_CLUSTER_INLINE static u32 scramble(const ThreadContext& context, u32 half) {
    return ((entry(context, 0, half) + entry(context, 1, half)) ^ entry(context, 2, half)) +
           entry(context, 3, half);
  }

  // Box 0 takes the highest byte.
  AES_CLUSTER_INLINE static u32 entry(const ThreadContext& context, u32 box, u32 half) {
    if constexpr (Layout == BoxLayout::banked) {
      const kernels::SharedAddress own = kernels::shared_address(context.shared) + 4 * context.lane();
      return *static_cast<const u32*>(
          kernels::shared_pointer(kernels::add_byte_times_128(own, half, 3 - box) + box * (fixed_bytes / 4)));
    } else {
      const u32 index = 256 * box + byte_of(half, 3 - box);
      if constexpr (Layout == BoxLayout::spread) {
        return context.spread_boxes[segment_words * index];
      } else {
        return (Layout == BoxLayout::shared ? context.shared_words(0) : context.boxes)[index];
      }
    }
  }
};

}  // namespace aes_cluster::designs
