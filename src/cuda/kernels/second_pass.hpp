#pragma once

// What a kernel, which is the first pass over a task, hands to the second pass that checks it.

#include "cuda/kernels/words.hpp"

namespace aes_cluster::kernels {

// The chunks, or in CTR the groups, that one block of the first pass did.
struct DoneShare {
  u32 unchecked;  // the first that no warp of the second pass has drawn yet
  u32 end;
  u32 multiprocessor;
};

// A place where the two passes disagree. It is written with one store, so that it is never a mix of two.
struct alignas(16) Dispute {
  u32 found = 0;
  u32 chunk = 0;  // in the task; CTR counts in chunks of the same size
  u32 first_multiprocessor = 0;
  u32 second_multiprocessor = 0;
};

struct SecondPass {
  DoneShare* shares = nullptr;  // in GPU memory, with room for most_shares; null if there is no second pass
  Dispute* dispute = nullptr;   // left alone if the passes agree
};

// No kernel takes fewer chunks than this in a block, unless it has at most one block on each multiprocessor.
constexpr u32 fewest_chunks_a_block = 128;
constexpr u64 most_shares(u64 chunks, u64 multiprocessors) {
  return chunks / fewest_chunks_a_block + multiprocessors;
}

}  // namespace aes_cluster::kernels
