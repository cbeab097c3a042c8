#pragma once

#include "message/item_reader.hpp"

namespace aes_cluster {

// Reads single chunks of an encrypted message, on the CPU. It keeps the last one, and is not thread-safe.
class ChunkReader {
 public:
  // It is called after each chunk that has been read, and may throw.
  using Watcher = std::function<void(bool is_sound)>;

  ChunkReader(std::unique_ptr<ItemReader> reader, Plan plan, Watcher watcher = {})
      : reader_(std::move(reader)), plan_(std::move(plan)), watcher_(std::move(watcher)) {}

  [[nodiscard]] std::uint64_t size() const { return plan_.available(); }
  bool opens(std::uint64_t chunk);
  // The plaintext from this offset to the end of its chunk, which is valid until the next call. It is empty
  // past the end of the message. Nothing if the chunk is damaged.
  std::optional<std::string_view> from(std::uint64_t offset);
  // The chunks that hold the first `count` bytes, or nothing if any is damaged or absent. Memory is spent
  // only on what is authentic.
  std::optional<std::string> first(std::uint64_t count);

 private:
  std::unique_ptr<ItemReader> reader_;
  Plan plan_;
  Watcher watcher_;
  std::uint64_t chunk_ = unbounded;
  std::vector<std::uint8_t> sealed_ = std::vector<std::uint8_t>(sealed_chunk_bytes);
  std::string plaintext_;
  bool intact_ = false;
};

}  // namespace aes_cluster
