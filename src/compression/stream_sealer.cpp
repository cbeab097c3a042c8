#include "compression/stream_sealer.hpp"

#include "core/host_buffer.hpp"
#include "engine/cpu_engine.hpp"
#include "format/format.hpp"

namespace aes_cluster {

void StreamSealer::add(ConstBytes bytes) {
  const std::uint64_t most_bytes = most_plaintext_in(buffer_.size() - page_bytes());
  while (!bytes.empty()) {
    const bool has_whole_chunks = unsealed_.empty() && bytes.size() >= chunk_bytes;
    const ConstBytes some =
        bytes.first(has_whole_chunks ? std::min(most_bytes, bytes.size() / chunk_bytes * chunk_bytes)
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

std::uint64_t StreamSealer::end_message() {
  const std::uint64_t size = next_chunk_ * chunk_bytes + unsealed_.size();
  seal(bytes_of(unsealed_), true);
  return size;
}

void StreamSealer::seal(ConstBytes bytes, bool is_last) {
  const Task task{.cipher = cipher_, .first_unit = next_chunk_, .input_bytes = bytes.size(), .last = is_last};
  const std::uint64_t offset = cobblestone_header_bytes + sealed_chunk_offset(next_chunk_);
  const Bytes sealed = buffer_.subspan(sink_.buffer_offset(offset), task.output_bytes());
  {
    const Timed timed(trace_, Phase::cipher, no_fragment, bytes.size());
    run_on_cpu(task, bytes, sealed);
  }
  next_chunk_ += task.units();
  sink_.put(offset, sealed);
}

}  // namespace aes_cluster
