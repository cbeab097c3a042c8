#pragma once

// The seek table of zstd's seekable format, without checksums. It is a skippable frame with an entry for
// every frame before it, the heads and the padding included:
//
//   | magic 4 | length 4 | each frame's size 4, and that of its data 4 ... | frames 4 | 0 | magic 4 |

#include <functional>

#include "compression/frame_index.hpp"

namespace aes_cluster {

constexpr std::uint64_t seek_table_footer_bytes = 9;

// Gives `put` the table of a complete index, a piece at a time.
void write_seek_table(const FrameIndex& index, const std::function<void(ConstBytes)>& put);

// The size of the table that ends in this footer, or nothing if it is none.
std::optional<std::uint64_t> seek_table_bytes(ConstBytes footer);

// Takes a table a piece at a time. It accepts only one that write_seek_table could have written.
class SeekTableParser {
 public:
  // `place` is where the table lies in the stream.
  explicit SeekTableParser(Range place) : place_(place) {}

  // Returns false if the table is not valid.
  [[nodiscard]] bool add(ConstBytes piece);
  // After the last piece. Nothing if the table is not valid.
  [[nodiscard]] std::optional<FrameIndex> finish();

 private:
  [[nodiscard]] bool add_entry(std::uint64_t size, std::uint64_t data_bytes);
  [[nodiscard]] bool end_slab();

  Range place_;
  std::uint64_t parsed_bytes_ = 0;
  std::string unparsed_;
  FrameIndex index_;
  std::optional<Slab> slab_;  // the one whose entries are being read
  std::uint64_t head_bytes_ = 0;
  std::uint64_t padding_bytes_ = 0;  // if its entry comes next
};

}  // namespace aes_cluster
