#pragma once

#include "cuda/designs/context.hpp"
#include "cuda/kernels/key_material.hpp"

namespace aes_cluster::designs {

// A key as the designs take it, for one direction.
struct ExpandedKey {
  std::array<u32, schedule_words> schedule;
  std::array<u32, blowfish_box_words> boxes;  // Blowfish only
};

inline u32 rounds_of(const Cipher& cipher) {
  return is_blowfish(cipher.mode) ? blowfish_rounds : kernels::rounds_for(cipher.key.size());
}

// Throws for a key whose length does not suit the cipher.
void expand_key(const Cipher& cipher, ExpandedKey& key);

// A context for running a cipher on one host thread, where host memory stands in for global and constant
// memory. It has no shared memory, barrier or spread S-boxes.
ThreadContext host_context(const ExpandedKey& key, u32 rounds);

}  // namespace aes_cluster::designs
