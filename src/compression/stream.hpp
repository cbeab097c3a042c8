#pragma once

// Reading the stream of a compressed message, wherever its chunks come from.

#include <functional>

#include "compression/frame_index.hpp"
#include "core/trace.hpp"

namespace aes_cluster {

// The plaintext of a sealed message.
struct Stream {
  std::uint64_t size = 0;
  bool is_cut = false;  // its last chunk is missing
  // Fills `bytes` with these chunks, and returns those that are damaged. Any thread may call it.
  std::function<RangeSet(Range chunks, Bytes bytes, Trace* trace)> open;
};

// Some bytes of a stream, which stay valid until the thread next reads any.
class StreamPiece {
 public:
  StreamPiece(const Stream& stream, Range wanted, Trace* trace = nullptr);
  // Nothing if any of them is damaged, or lies past the end.
  [[nodiscard]] std::optional<ConstBytes> bytes(Range range) const;
  // Those of the chunk in which this offset lies, from there on.
  [[nodiscard]] std::optional<ConstBytes> rest_of_chunk(std::uint64_t offset) const;

 private:
  Range place_;
  Bytes bytes_;
  RangeSet damaged_;
};

// Fills `data` with what these frames hold, reading no other chunks than theirs. Returns the bytes of the
// message's data that are lost, which are zeros: all of a frame if it is damaged, or is not what it should
// be.
RangeSet expand_frames(const Stream& stream, const Slab& slab, Range frames, Bytes data, Trace* trace);

// Where the seek table lies, by its footer. Nothing if that is damaged.
std::optional<Range> find_seek_table(const Stream& stream);

// Nothing if the table is damaged or is not valid. It authenticates every chunk that holds nothing of a
// frame.
std::optional<FrameIndex> read_seek_table(const Stream& stream, Range place);

// Makes an index from the heads of the first slabs, and reads on past those that are damaged. It calls
// `before_reading` for each chunk, and that may throw.
FrameIndex walk_slabs(const Stream& stream, std::uint64_t slabs, const std::function<void()>& before_reading);

}  // namespace aes_cluster
