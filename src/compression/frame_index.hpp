#pragma once

#include <deque>

#include "compression/slab.hpp"

namespace aes_cluster {

// Where the slabs and the frames of a stream lie, from its start on. It takes about 4 bytes for each of them.
class FrameIndex {
 public:
  // The slab must be valid, have its place, and come after those that are here. Any between them are lost.
  void add(const Slab& slab);

  [[nodiscard]] Slab slab(std::uint64_t number) const;
  [[nodiscard]] std::uint64_t slabs() const { return slabs_; }
  // Whether the last slab is here.
  [[nodiscard]] bool is_complete() const { return data_bytes_ < slabs_ * slab_bytes; }
  [[nodiscard]] std::uint64_t data_bytes() const { return data_bytes_; }
  // Where the slabs end, and the next one or the seek table begins.
  [[nodiscard]] std::uint64_t stream_bytes() const { return stream_bytes_; }
  [[nodiscard]] std::uint64_t next_chunk() const { return divide_up(stream_bytes_, chunk_bytes); }

  // Where the frames with these bytes of the data lie in the stream. A lost slab counts whole.
  [[nodiscard]] Range stream_bytes_of(Range data) const;

  static auto fields(auto& self) {
    return std::tie(self.words_, self.bookmarks_, self.slabs_, self.data_bytes_, self.stream_bytes_);
  }

 private:
  // Where a slab's words begin, and where the slab does.
  struct Bookmark {
    std::uint64_t word = 0;
    std::uint64_t chunk = 0;
  };

  void append(std::uint64_t chunks, const std::vector<std::uint32_t>& frame_sizes);

  // For each slab, one word with the numbers of its chunks and of its frames, and then the sizes of those.
  std::deque<std::uint32_t> words_;
  std::deque<Bookmark> bookmarks_;  // of every so many slabs
  std::uint64_t slabs_ = 0;
  std::uint64_t data_bytes_ = 0;
  std::uint64_t stream_bytes_ = 0;
};

// Finds the slabs of a stream by their heads, for a reader that cannot use the seek table. It is shown the
// chunk where the next slab should begin and, for as long as that gives nothing, each later one.
class SlabFinder {
 public:
  std::optional<Slab> slab_at(std::uint64_t chunk, ConstBytes bytes);

 private:
  std::optional<StreamId> id_;
  std::uint64_t next_number_ = 0;
  std::uint64_t next_chunk_ = 0;
};

}  // namespace aes_cluster
