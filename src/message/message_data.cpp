#include "message/message_data.hpp"

#include "core/stop.hpp"
#include "message/unreadable.hpp"

namespace aes_cluster {

std::string MessageData::first_chunk() const { return std::string(chunk_reader(false).from(0).value_or("")); }

void MessageData::expect_at_least(std::uint64_t data_bytes) {
  expect_stored(std::max(stored_.size(), sealed_around({0, data_bytes}).end));
}

void MessageData::expect(std::uint64_t data_bytes) {
  expect_stored(cobblestone_header_bytes + sealed_size(data_bytes));
}

void MessageData::expect_stored(std::uint64_t bytes) {
  set_input_size(plan_, bytes, name());
  stored_.expect_size(bytes);
}

std::unique_ptr<ItemReader> MessageData::read_ciphertext() const {
  std::unique_ptr<ItemReader> reader = stored_.read(stored_.open_store(posix_maker()));
  return reading_.salvages ? read_past_unreadable_chunks(std::move(reader)) : std::move(reader);
}

ChunkReader MessageData::chunk_reader(bool for_a_strangers_list) const {
  // Data that is compressed may have shrunk five hundredfold.
  const std::uint64_t most_bytes =
      for_a_strangers_list && plan_.expands ? 16 * mib + 32 * stored_.present_bytes() : unbounded;
  return {decode(read_ciphertext()), plan_,
          [this, chunks_left = most_bytes / chunk_bytes](bool is_sound) mutable {
            if (stop_requested()) throw stopped_error(name());
            if (!is_sound || chunks_left-- != 0) return;
            throw Error(ErrorKind::damaged, name(),
                        "its list of files expands too far for a pack of this size, and an envelope does not "
                        "say who sent it",
                        "if you trust the sender, pipe decrypt --output - into tar");
          }};
}

// The last chunk is short, so it may end before the others would.
Range MessageData::stored_bytes_of(Range data) const {
  return overlap(sealed_around(data), {0, stored_.size()});
}

RangeSet MessageData::damaged_bytes(const RangeSet& chunks) const {
  RangeSet bytes;
  for (const Range run : chunks.ranges())
    bytes.add(stored_bytes_of({run.begin * chunk_bytes, run.end * chunk_bytes}));
  return bytes;
}

}  // namespace aes_cluster
