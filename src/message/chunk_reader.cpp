#include "message/chunk_reader.hpp"

namespace aes_cluster {

bool ChunkReader::opens(std::uint64_t chunk) {
  if (chunk == chunk_) return intact_;
  chunk_ = unbounded;
  const LoadedFragment loaded = read_stored(*reader_, plan_, {chunk, chunk + 1}, sealed_);
  plaintext_.resize(loaded.fragment.task.output_bytes());
  intact_ = compute_loaded(loaded, sealed_, writable_bytes(plaintext_)).empty();
  if (watcher_) watcher_(intact_);
  chunk_ = chunk;
  return intact_;
}

std::optional<std::string_view> ChunkReader::from(std::uint64_t offset) {
  if (offset >= size()) return "";
  if (!opens(offset / chunk_bytes)) return std::nullopt;
  return std::string_view(plaintext_).substr(offset % chunk_bytes);
}

std::optional<std::string> ChunkReader::first(std::uint64_t count) {
  std::string bytes;
  while (bytes.size() < count) {
    const std::optional<std::string_view> chunk = from(bytes.size());
    if (!chunk || chunk->empty()) return std::nullopt;
    bytes += *chunk;
  }
  return bytes;
}

}  // namespace aes_cluster
