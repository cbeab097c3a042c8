#include "format/slice.hpp"

#include <fmt/core.h>

#include "core/error.hpp"
#include "format/format.hpp"

namespace aes_cluster {
namespace {

// The slice that holds the last byte also holds the last chunk, which may be empty. An empty slice at the end
// does not count, because then two ranks could both seal that chunk.
bool ends_message(std::uint64_t message_bytes, Slice slice) {
  return slice.offset + slice.size == message_bytes && (slice.size != 0 || message_bytes == 0);
}

void check_slice(std::uint64_t message_bytes, Slice slice) {
  check_message_size(message_bytes);
  const auto refuse = [&](std::string_view why) {
    throw Error(ExitCode::usage, fmt::format("the slice of {} bytes at {}, in a message of {}, {}",
                                             slice.size, slice.offset, message_bytes, why));
  };
  if (slice.offset > message_bytes || slice.size > message_bytes - slice.offset) refuse("runs past the end");
  if (slice.size != 0 && slice.offset % chunk_bytes != 0) refuse("does not start on a chunk of 16384 bytes");
  if (!ends_message(message_bytes, slice) && slice.size % chunk_bytes != 0)
    refuse("does not end on a chunk of 16384 bytes");
}

}  // namespace

void check_message_size(std::uint64_t message_bytes) {
  Plan plan{.cipher = {.mode = Mode::seal, .key = {}}};
  set_input_size(plan, message_bytes, "the message");
}

std::uint64_t message_bytes_in(std::uint64_t file_bytes) {
  Plan plan{.cipher = {.mode = Mode::open, .key = {}}, .input_start = cobblestone_header_bytes};
  set_input_size(plan, file_bytes, "the message");
  if (plan.truncated()) {
    throw Error(ExitCode::damaged,
                fmt::format("the message is truncated: a file of {} bytes has no last chunk", file_bytes));
  }
  return plan.available();
}

Range sealed_range(std::uint64_t message_bytes, Slice slice) {
  check_slice(message_bytes, slice);
  const std::uint64_t end = ends_message(message_bytes, slice) ? sealed_size(message_bytes)
                                                               : sealed_offset(slice.offset + slice.size);
  return {cobblestone_header_bytes + sealed_offset(slice.offset), cobblestone_header_bytes + end};
}

Task task_of_slice(const Cipher& cipher, std::uint64_t message_bytes, Slice slice) {
  const std::uint64_t sealed_bytes = sealed_range(message_bytes, slice).size();
  return {.cipher = cipher,
          .first_unit = slice.offset / chunk_bytes,
          .input_bytes = cipher.mode == Mode::seal ? slice.size : sealed_bytes,
          .last = ends_message(message_bytes, slice)};
}

}  // namespace aes_cluster
