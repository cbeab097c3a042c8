#pragma once

// The plaintext of a compressed message is a *stream* in zstd's seekable format. The data is cut into
// *slabs*, which are compressed and sealed apart from each other:
//
//   stream  | slab 0 | slab 1 | ... | last slab | seek table |
//   slab    | head | frame | frame | ... | padding |
//
// The head and the padding are skippable frames. The padding fills a chunk, so every slab begins one. The
// last slab is always short, may be empty, and has no padding. Numbers are little-endian.
//
//   head    | magic 4 | length 4 | stream ID 8 | offset of the data 8 | its size 4 |
//           | a frame's share of it 4 | each frame's size 4 ... | perhaps 8 zeros |

#include <optional>
#include <string>
#include <vector>

#include "core/range.hpp"
#include "format/plan.hpp"

namespace aes_cluster {

constexpr std::uint64_t slab_bytes = 8 * mib;
constexpr std::uint64_t slab_units = slab_bytes / chunk_bytes;
// As largest_frame_bytes does, this counts the data in a frame, and not its compressed size.
constexpr std::uint64_t smallest_frame_bytes = 64 * kib;

// With smallest_frame_bytes_in, this keeps the list of a message's frames under 200 MiB, and its seek table
// within the 2^27 entries that other readers take.
constexpr std::uint64_t largest_compressed_data_bytes = 64 * kib * gib;
constexpr std::uint64_t most_slabs = largest_compressed_data_bytes / slab_bytes;

constexpr std::uint64_t skippable_header_bytes = 8;

// The most that a frame with this much data may take.
constexpr std::uint64_t most_frame_size(std::uint64_t data_bytes) {
  return data_bytes + data_bytes / 256 + 64;
}
constexpr std::uint64_t most_chunks_in_a_slab = slab_units + 4;

// Frames grow as a message does: they may have 64 KiB in its first 512 GiB, twice that up to 1 TiB, and so
// on.
std::uint64_t smallest_frame_bytes_in(std::uint64_t slab_number);

// It is drawn at random for each stream, so that no data can pass for a head once a reader has seen a true
// one.
using StreamId = std::uint64_t;

struct Slab {
  std::uint64_t number = 0;
  std::uint64_t data_bytes = 0;
  std::uint64_t frame_bytes = largest_frame_bytes;  // of data in each frame, but perhaps the last slab's last
  std::vector<std::uint32_t> frame_sizes{};         // none if the slab is empty, or lost
  std::uint64_t first_chunk = 0;

  static auto fields(auto& self) {
    return std::tie(self.number, self.data_bytes, self.frame_bytes, self.frame_sizes, self.first_chunk);
  }

  [[nodiscard]] bool is_last() const { return data_bytes < slab_bytes; }
  [[nodiscard]] std::uint64_t frames() const { return divide_up(data_bytes, frame_bytes); }
  // Nothing tells where its frames lie.
  [[nodiscard]] bool is_lost() const { return frame_sizes.size() != frames(); }
  // Whether a writer could have made it.
  [[nodiscard]] bool is_valid() const;

  // These are counted from the start of the message's data.
  [[nodiscard]] Range data() const { return {number * slab_bytes, number * slab_bytes + data_bytes}; }
  [[nodiscard]] Range data_of(Range of_frames) const;
  // The frames that hold some of these bytes.
  [[nodiscard]] Range frames_with(Range bytes) const;

  // These are counted from the start of the slab.
  [[nodiscard]] std::uint64_t head_bytes() const;
  [[nodiscard]] Range place_of(Range of_frames) const;
  [[nodiscard]] std::uint64_t frames_end() const { return place_of({0, frames()}).end; }
  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] std::uint64_t chunks() const { return divide_up(size(), chunk_bytes); }

  // The same as place_of, but counted from the start of the stream.
  [[nodiscard]] Range stream_bytes_of(Range of_frames) const;

  [[nodiscard]] std::string head(StreamId id) const;
  [[nodiscard]] std::string padding() const;
};

// The size of a head that lacks its eight zeros.
constexpr std::uint64_t shortest_head_bytes(std::uint64_t frames) { return 32 + 4 * frames; }

// `name` is what the error calls the data.
void check_size_for_compression(std::string_view name, std::uint64_t data_bytes);

// The most that a stream of this much data may take.
std::uint64_t most_stream_bytes(std::uint64_t data_bytes);

struct SlabHead {
  Slab slab;
  StreamId id = 0;
};

// Nothing unless the bytes begin with the head of a valid slab.
std::optional<SlabHead> parse_slab_head(ConstBytes bytes);

// zstd's byte order.
void append_little_endian(std::string& bytes, std::uint64_t value, std::size_t size);
std::uint64_t read_little_endian(ConstBytes bytes);

}  // namespace aes_cluster
