#pragma once

#include "compression/frames.hpp"
#include "compression/stream.hpp"

namespace aes_cluster {

// A slab as a stopped job compressed it.
struct EarlierSlab {
  const Stream& stream;
  Slab slab;
};

// Compresses one slab at a time on the calling thread, within one buffer: each frame goes where data lay that
// has been compressed already.
class SlabCompressor {
 public:
  // The slab begins this far before its data. That is room for the first frame, and for all that the others
  // grow.
  static constexpr std::uint64_t lead_bytes = largest_frame_bytes + 8 * chunk_bytes;

  explicit SlabCompressor(unsigned level) : frames_(level) {}

  struct Request {
    std::uint64_t number = 0;
    StreamId id = 0;
    Bytes buffer;  // the lead, and then the data
    // Each of its frames that is sound, and still expands to the data, is taken over.
    const EarlierSlab* earlier = nullptr;
  };
  // The slab's bytes are then at the start of the buffer.
  struct Result {
    Slab slab;
    std::uint64_t taken_over_bytes = 0;  // of its data
  };
  Result compress(const Request& request);

  [[nodiscard]] bool seems_to_shrink(ConstBytes data) { return frames_.seems_to_shrink(data); }

 private:
  FrameCompressor frames_;
};

// A full slab whose frames hold the data as it is, and its pieces. They are given where they lie.
Slab stored_slab(std::uint64_t number);
void put_stored_slab(const Slab& slab, StreamId id, ConstBytes data,
                     const std::function<void(ConstBytes)>& put);

// The whole stream of some data that fits one frame, or nothing if it would be no smaller.
std::optional<std::string> stream_if_smaller(ConstBytes data, FrameCompressor& compressor);

// Puts a slab's head and its padding around its frames.
void frame_slab(const Slab& slab, StreamId id, Bytes bytes);

}  // namespace aes_cluster
