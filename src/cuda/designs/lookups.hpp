#pragma once

// Where word-wise AES finds its T-table entries. Tables in shared memory take its first `bytes`.
// entry(context, row, byte) is what `byte` in row `row` adds to its new column.

#include "cuda/designs/context.hpp"

namespace aes_cluster::designs {

// One copy of the four tables.
template <Direction Way, Memory Place>
struct PlainTables {
  static constexpr Direction direction = Way;
  static constexpr u32 bytes = Place == Memory::shared ? sizeof(AesTables::round) : 0;
  static constexpr RoundCost entry_cost{.lookups = 1, .lookup_memory = Place, .arithmetic = 1};

  AES_CLUSTER_INLINE static void fill(const ThreadContext& context) {
    if constexpr (Place == Memory::shared) {
      context.fill(0, bytes / 4, [&](u32 i) { return context.global_tables[Way].round[i]; });
    }
  }

  AES_CLUSTER_INLINE static u32 entry(const ThreadContext& context, u32 row, u32 byte) {
    if constexpr (Place == Memory::shared) {
      return context.shared_words(0)[256 * row + byte];
    } else {
      return (Place == Memory::constant ? context.constant_tables : context.global_tables)[Way]
          .round[256 * row + byte];
    }
  }
};

// Bank b holds the whole of table b % Count:
//
//   word  =  32 * byte  +  bank
//
// With four tables, four lanes share each copy, and conflict unless they want the same entry. With one, each
// lane has a bank to itself, and rotates what it reads.
template <Direction Way, u32 Count>
struct TablePerBank {
  static constexpr Direction direction = Way;
  static constexpr u32 bytes = 4 * 256 * warp_lanes;
  static constexpr RoundCost entry_cost{.lookups = 1, .arithmetic = Count == 1 ? 2 : 1};

  AES_CLUSTER_INLINE static void fill(const ThreadContext& context) {
    context.fill(0, bytes / 4,
                 [&](u32 i) { return context.global_tables[Way].round[i % Count * 256 + i / warp_lanes]; });
  }

  AES_CLUSTER_INLINE static u32 entry(const ThreadContext& context, u32 row, u32 byte) {
    const u32 bank = context.lane() / Count * Count + row % Count;
    return kernels::rotate_bytes(context.shared_words(0)[warp_lanes * byte + bank], row - row % Count);
  }
};

// Each bank holds the S-box and its double, four entries to a word, and an entry is computed from those:
//
//   byte offset  =  8192 * (0 for S, 1 for 2S)  +  128 * (byte / 4)  +  4 * lane  +  byte % 4
//
// The paper leaves decryption out. Its multiples are computed from the inverse S-box alone.
template <Direction Way>
struct StripedBoxes {
  static constexpr Direction direction = Way;
  static constexpr u32 box_bytes = 256 * warp_lanes;
  static constexpr u32 bytes = Way == forward ? 2 * box_bytes : box_bytes;
  static constexpr RoundCost entry_cost{.lookups = 2, .arithmetic = 8};

  AES_CLUSTER_INLINE static void fill(const ThreadContext& context) {
    context.fill(0, bytes / 4, [&](u32 i) {
      const u32 first = 4 * (i / warp_lanes);
      u32 word = 0;
      for (u32 k = 0; k < 4; ++k) {
        const u32 value = context.global_tables[Way].box[first % 256 + k];
        word |= (first < 256 ? value : kernels::times_two(value)) << 8 * k;
      }
      return word;
    });
  }

  AES_CLUSTER_INLINE static u32 entry(const ThreadContext& context, u32 row, u32 byte) {
    const u8* const at = context.shared + 4 * warp_lanes * (byte / 4) + 4 * context.lane() + byte % 4;
    if constexpr (Way == forward) {
      return kernels::rotate_bytes(at[0] * 0x01010100U ^ at[box_bytes] * 0x01000001U, row);
    } else {
      return kernels::rotate_bytes(mixed_byte(inverse, at[0]), row);
    }
  }
};

}  // namespace aes_cluster::designs
