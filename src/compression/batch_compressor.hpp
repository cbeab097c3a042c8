#pragma once

#include "compression/slab.hpp"
#include "compression/stream_sealer.hpp"

namespace aes_cluster {

// One lane's use of a GPU. It takes a *batch* of full slabs there, compresses, checks and seals them, and
// brings back only ciphertext. The calls come in this order, and each waits until its work is done.
class BatchCompressor {
 public:
  virtual ~BatchCompressor() = default;

  // `index` counts within the batch, from 0.
  virtual void upload(std::uint64_t index, ConstBytes data) = 0;
  // Throws unless every frame expands to its data again.
  virtual std::vector<Slab> compress(Range numbers, StreamId id) = 0;
  virtual void seal(const Cipher& cipher, std::uint64_t first_chunk) = 0;
  // `buffer` is as for a StreamSealer.
  virtual void download(Bytes buffer, SealedSink& sink) = 0;
};

struct BatchSettings {
  int device = 0;
  std::uint64_t slabs = 1;  // the most in a batch
  std::uint64_t frame_bytes = smallest_frame_bytes;
};

// The most that a batch takes once it is sealed.
constexpr std::uint64_t most_sealed_bytes(const BatchSettings& settings) {
  return sealed_size(settings.slabs * most_chunks_in_a_slab * chunk_bytes);
}

}  // namespace aes_cluster
