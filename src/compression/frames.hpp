#pragma once

// Single zstd frames, through libzstd.

#include <functional>
#include <memory>
#include <string>

#include "core/bytes.hpp"

struct ZSTD_CCtx_s;

namespace aes_cluster {

constexpr unsigned usual_compression_level = 3;
constexpr unsigned highest_compression_level = 22;

class FrameCompressor {
 public:
  explicit FrameCompressor(unsigned level);

  // Returns the frame's size. `frame` must have room for most_frame_size, apart from the data.
  std::uint64_t compress(ConstBytes data, Bytes frame);

  // A guess from a few samples, which takes about a thirtieth of the time of compressing it all. The data may
  // change meanwhile.
  [[nodiscard]] bool seems_to_shrink(ConstBytes data);

  // About the most memory that one of these takes.
  static std::uint64_t memory_bytes(unsigned level);

 private:
  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> context_;
};

// Gives `put` the pieces of a frame that holds the data as it is, and so copies nothing.
void store_frame(ConstBytes data, const std::function<void(ConstBytes)>& put);
std::uint64_t stored_frame_size(std::uint64_t data_bytes);

// Whether `frame` is one frame that fills `data` exactly. It takes no other memory than that, whatever it
// claims.
[[nodiscard]] bool expand_frame(ConstBytes frame, Bytes data);

// Whether compressing has saved enough to be worth its time.
constexpr bool has_shrunk(std::uint64_t data_bytes, std::uint64_t compressed_bytes) {
  return compressed_bytes < data_bytes - data_bytes / 64;
}

std::string zstd_version();

}  // namespace aes_cluster
