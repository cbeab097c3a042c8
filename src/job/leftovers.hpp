#pragma once

// Taking over what stopped jobs had compressed. Their salts cannot serve again, so their frames are expanded,
// compared with the input, and sealed anew over the old ones. A frame that fails is compressed again, so
// nothing here has to be trusted.

#include <array>

#include "compression/slab_compressor.hpp"
#include "job/pass.hpp"

namespace aes_cluster {

// A job that is stopped while it takes over leaves chunks under several salts.
constexpr std::size_t most_earlier_salts = 8;

// The headers that a checkpoint records for an item that is being compressed, joined, with this job's first.
std::string headers_to_record(const WorkList& work, std::uint64_t index);

std::uint64_t bytes_in_leftovers(const WorkList& work);

// Collective, after the work. On rank 0, it warns of how many of those bytes had to be compressed again, and
// returns that.
std::uint64_t bytes_not_taken_over(const RunningJob& job, std::uint64_t leftover_bytes);

// Where the stopped jobs' frames of one item lie, and the keys that they may be under.
struct EarlierFrames {
  std::array<Cipher, most_earlier_salts> ciphers{};
  std::size_t salts = 0;
  FrameIndex index;
};

// For an item that has a leftover, on a rank that has the user's key.
EarlierFrames find_earlier_frames(const Pass& pass, std::uint64_t index);

// Reads them from the partial output. Thread-safe.
class EarlierStream {
 public:
  EarlierStream(const Pass& pass, std::uint64_t index, EarlierFrames frames);

  [[nodiscard]] std::uint64_t slabs() const { return index_.slabs(); }
  [[nodiscard]] std::optional<EarlierSlab> slab(std::uint64_t number) const;
  [[nodiscard]] const Stream& stream() const { return stream_; }

 private:
  std::unique_ptr<ItemReader> stored_;
  Stream stream_;
  FrameIndex index_;
};

}  // namespace aes_cluster
