#include "message/chunk_reader.hpp"

#include "engine/cpu_engine.hpp"

namespace aes_cluster {

bool ChunkReader::opens(std::uint64_t chunk) {
  if (chunk == chunk_) return intact_;
  chunk_ = unbounded;
  const Fragment fragment = plan_.fragment({chunk, chunk + 1});
  plaintext_.resize(fragment.task.output_bytes());
  if (expand_) {
    intact_ = expand_(chunk, writable_bytes(plaintext_));
  } else {
    sealed_.resize(fragment.input.size());
    read_(fragment.input.begin, sealed_);
    intact_ = run_on_cpu(fragment.task, sealed_, writable_bytes(plaintext_)).empty();
  }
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
