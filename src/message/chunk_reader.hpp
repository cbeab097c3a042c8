#pragma once

#include "format/plan.hpp"
#include "io/store.hpp"

namespace aes_cluster {

// Reads single chunks of an encrypted message, on the CPU. It keeps the last one, and is not thread-safe.
class ChunkReader {
 public:
  using Read = std::function<void(std::uint64_t offset, Bytes bytes)>;

  ChunkReader(Read read, const Plan& plan) : read_(std::move(read)), plan_(plan) {}
  // For a plan that expands: `expand` fills in a chunk's data, and returns whether it is sound.
  using Expand = std::function<bool(std::uint64_t chunk, Bytes data)>;
  ChunkReader(const Plan& plan, Expand expand) : expand_(std::move(expand)), plan_(plan) {}

  [[nodiscard]] std::uint64_t size() const { return plan_.available(); }
  bool opens(std::uint64_t chunk);
  // The plaintext from this offset to the end of its chunk, which is valid until the next call. It is empty
  // past the end of the message. Nothing if the chunk is damaged.
  std::optional<std::string_view> from(std::uint64_t offset);
  // The chunks that hold the first `count` bytes, or nothing if any is damaged or absent. Memory is spent
  // only on what is authentic.
  std::optional<std::string> first(std::uint64_t count);

 private:
  Read read_;
  Expand expand_;
  Plan plan_;
  std::uint64_t chunk_ = unbounded;
  std::vector<std::uint8_t> sealed_;
  std::string plaintext_;
  bool intact_ = false;
};

}  // namespace aes_cluster
