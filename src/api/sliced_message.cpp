#include "api/sliced_message.hpp"

#include <fmt/core.h>

#include "core/error.hpp"

namespace aes_cluster {

void check_apart(const CallBuffers& buffers, std::uint64_t input_bytes, std::uint64_t output_bytes) {
  const auto addresses = [](const void* buffer, std::uint64_t size) {
    if (buffer == nullptr && size != 0) throw Error(ExitCode::usage, "a buffer is NULL");
    const auto begin = reinterpret_cast<std::uintptr_t>(buffer);
    return Range{begin, begin + size};
  };
  if (!overlap(addresses(buffers.input, input_bytes), addresses(buffers.output, output_bytes)).empty())
    throw Error(ExitCode::usage, "the input and the output overlap");
}

SlicedMessage::SlicedMessage(std::shared_ptr<Keyring> keyring, const Cipher& cipher,
                             std::uint64_t message_bytes)
    : keyring_(std::move(keyring)), cipher_(cipher), message_bytes_(message_bytes) {
  check_message_size(message_bytes);
}

void SlicedMessage::transform(Mode mode, Slice slice, std::uint64_t sealed_room, const CallBuffers& buffers) {
  try {
    if (mode != cipher_.mode) throw Error(ExitCode::usage, "a sealer cannot open, and an opener cannot seal");
    const Task task = task_for(slice, sealed_room);
    check_apart(buffers, task.input_bytes, task.output_bytes());
    if (cipher_.mode == Mode::seal) claim(task);
    report(keyring_->dispatcher().run(task, buffers));
  } catch (...) {
    const std::lock_guard lock(mutex_);
    const auto is_damage = [](const auto& failure) { return as_error(failure).code() == ExitCode::damaged; };
    if (!first_failure_ || (is_damage(first_failure_) && !is_damage(std::current_exception())))
      first_failure_ = std::current_exception();
    throw;
  }
}

RangeSet SlicedMessage::damaged() const {
  const std::lock_guard lock(mutex_);
  return damaged_;
}

void SlicedMessage::rethrow_first_failure() const {
  const std::lock_guard lock(mutex_);
  if (first_failure_) std::rethrow_exception(first_failure_);
}

Task SlicedMessage::task_for(Slice slice, std::uint64_t sealed_room) const {
  const std::uint64_t sealed_bytes = sealed_range(message_bytes_, slice).size();
  if (sealed_room < sealed_bytes) {
    throw Error(ExitCode::usage, fmt::format("the slice takes {} bytes when sealed, and its buffer has {}",
                                             sealed_bytes, sealed_room));
  }
  return task_of_slice(cipher_, message_bytes_, slice);
}

// Refuses chunks that were sealed before. The chunks stay claimed even if the sealing then fails, because
// some of the output may have been written.
void SlicedMessage::claim(const Task& task) {
  const Range chunks{task.first_unit, task.first_unit + task.units()};
  const std::lock_guard lock(mutex_);
  const std::uint64_t fresh = claimed_.missing_from(chunks).size();
  if (fresh != chunks.size()) {
    throw Error(
        ExitCode::usage,
        fmt::format("{} of chunks {} to {} were already sealed, and their nonces must not be used again; "
                    "begin a new message",
                    chunks.size() - fresh, chunks.begin, chunks.end - 1));
  }
  claimed_.add(chunks);
}

void SlicedMessage::report(const RangeSet& damaged) {
  if (damaged.empty()) return;
  const std::lock_guard lock(mutex_);
  damaged_.add(damaged);
  throw Error(ExitCode::damaged,
              fmt::format("the message is damaged: {} of the slice's chunks failed, from chunk {}",
                          damaged.size(), damaged.ranges().front().begin));
}

}  // namespace aes_cluster
