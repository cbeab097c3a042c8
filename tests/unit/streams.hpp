#pragma once

// Compressed streams that are put together by hand, so that a test can give them any shape.

#include "compression/seek_table.hpp"
#include "compression/slab_compressor.hpp"
#include "support.hpp"

namespace aes_cluster {

inline std::string frame_of(std::string_view data) {
  std::string frame(most_frame_size(data.size()), '\0');
  frame.resize(FrameCompressor(1).compress(bytes_of(data), writable_bytes(frame)));
  return frame;
}

inline std::string seek_table_of(const FrameIndex& index) {
  std::string seek_table;
  write_seek_table(index, [&](ConstBytes piece) { seek_table += text_of(piece); });
  return seek_table;
}

struct HandmadeStream {
  static constexpr StreamId id = 0x1122334455667788;

  // The frames need not hold what the slab says that they do.
  void add_slab(std::uint64_t data_bytes, const Words& frames,
                std::uint64_t frame_bytes = largest_frame_bytes) {
    Slab slab{index.slabs(), data_bytes, frame_bytes, {}, index.next_chunk()};
    for (const std::string& frame : frames) slab.frame_sizes.push_back(narrow<std::uint32_t>(frame.size()));
    slabs += slab.head(id);
    for (const std::string& frame : frames) slabs += frame;
    slabs += slab.padding();
    index.add(slab);
  }

  // The data must reach to the end of the stream. The last slab always has the largest frames.
  static HandmadeStream of(std::string_view data, std::uint64_t frame_bytes = largest_frame_bytes) {
    HandmadeStream stream;
    for (std::uint64_t at = 0; at <= data.size(); at += slab_bytes) {
      const std::string_view own = data.substr(at, slab_bytes);
      const std::uint64_t step = own.size() == slab_bytes ? frame_bytes : largest_frame_bytes;
      Words frames;
      for (std::uint64_t i = 0; i < own.size(); i += step) frames.push_back(frame_of(own.substr(i, step)));
      stream.add_slab(own.size(), frames, step);
    }
    return stream;
  }

  [[nodiscard]] std::string whole() const { return slabs + seek_table_of(index); }

  std::string slabs;
  FrameIndex index;
};

}  // namespace aes_cluster
