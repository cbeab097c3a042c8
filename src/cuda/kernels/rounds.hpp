#pragma once

// The order of AES's rounds, for TableAes and SlicedAes alike. They are split after the second round, because
// counter mode can compute most of the first two in advance.
//
// The last four bytes of a block, its counter, lie in one column. The first ShiftRows sends each to a column
// of its own, so no S-box of the first two rounds sees more than one of them. The state after two rounds is
// therefore a sum of four terms, each of which depends on one byte of the counter.
//
// The loop over the rounds is not unrolled. A batch gives each pass enough work, and one copy of the code
// serves every key size.

#include "cuda/kernels/words.hpp"

namespace aes_cluster::kernels {

constexpr u32 max_round_keys = 15;

template <class Aes>
AES_CLUSTER_INLINE typename Aes::State first_two_rounds(const Aes& aes, const Batch& blocks) {
  typename Aes::State state = Aes::pack(blocks);
  aes.add_key(state, 0);
  AES_CLUSTER_ROLLED
  for (u32 number = 1; number < 3; ++number) aes.round(state, number);
  return state;
}

template <class Aes>
AES_CLUSTER_INLINE Batch remaining_rounds(const Aes& aes, typename Aes::State state) {
  aes.finish(state, 3);
  return Aes::unpack(state);
}

}  // namespace aes_cluster::kernels
