#include "compression/stream_sealer.hpp"

#include "core/host_buffer.hpp"
#include "engine/cpu_engine.hpp"
#include "format/format.hpp"

namespace aes_cluster {

void StreamSealer::add(ConstBytes bytes) {
  while (!bytes.empty()) {
    const bool has_whole_chunks = unsealed_.empty() && bytes.size() >= chunk_bytes;
    const std::uint64_t whole_chunks = std::min(bytes.size() / chunk_bytes, chunks_of_room());
    const ConstBytes some =
        bytes.first(has_whole_chunks ? whole_chunks * chunk_bytes
                                     : std::min(bytes.size(), chunk_bytes - unsealed_.size()));
    bytes = bytes.subspan(some.size());
    if (has_whole_chunks) {
      seal(some, false);
    } else if (unsealed_.append(text_of(some)).size() == chunk_bytes) {
      seal(bytes_of(unsealed_), false);
      unsealed_.clear();
    }
  }
}

// It is never 0, since a buffer that is full is flushed.
std::uint64_t StreamSealer::chunks_of_room() const {
  return (buffer_.size() - page_bytes() - filled_) / sealed_chunk_bytes;
}

void StreamSealer::seal(ConstBytes bytes, bool is_last) {
  if (filled_ == 0) {
    offset_ = cobblestone_header_bytes + sealed_chunk_offset(next_chunk_);
    room_ = buffer_.subspan(sink_.buffer_offset(offset_));
    timed_.emplace(trace_, Phase::cipher);
  }
  const Task task{.cipher = cipher_, .first_unit = next_chunk_, .input_bytes = bytes.size(), .last = is_last};
  run_on_cpu(task, bytes, room_.subspan(filled_, task.output_bytes()));
  next_chunk_ += task.units();
  filled_ += task.output_bytes();
  plaintext_bytes_ += bytes.size();
  if (chunks_of_room() == 0) flush();
}

void StreamSealer::flush() {
  if (!timed_) return;
  timed_->set_bytes(std::exchange(plaintext_bytes_, 0));
  timed_.reset();
  sink_.put(offset_, room_.first(std::exchange(filled_, 0)));
}

std::uint64_t StreamSealer::end_message() {
  const std::uint64_t size = next_chunk_ * chunk_bytes + unsealed_.size();
  seal(bytes_of(unsealed_), true);
  flush();
  return size;
}

}  // namespace aes_cluster
