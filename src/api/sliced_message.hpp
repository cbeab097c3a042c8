#pragma once

// One message, sealed or opened a slice at a time.

#include "api/keyring.hpp"
#include "format/slice.hpp"

namespace aes_cluster {

// Throws if the buffers overlap, or if one that must hold bytes is null.
void check_apart(const CallBuffers& buffers, std::uint64_t input_bytes, std::uint64_t output_bytes);

// Thread-safe.
class SlicedMessage {
 public:
  SlicedMessage(std::shared_ptr<Keyring> keyring, const Cipher& cipher, std::uint64_t message_bytes);

  // Seals or opens; `mode` must be the cipher's. `sealed_room` is the size of the buffer on the sealed side.
  void transform(Mode mode, Slice slice, std::uint64_t sealed_room, const CallBuffers& buffers);

  [[nodiscard]] RangeSet damaged() const;
  void rethrow_first_failure() const;

 private:
  [[nodiscard]] Task task_for(Slice slice, std::uint64_t sealed_room) const;
  void claim(const Task& task);
  void report(const RangeSet& damaged);

  std::shared_ptr<Keyring> keyring_;
  Cipher cipher_;
  std::uint64_t message_bytes_;
  mutable std::mutex mutex_;
  RangeSet claimed_;  // the chunks that a call has begun to seal
  RangeSet damaged_;  // the chunks that have failed to open
  // A failure of any other kind replaces damage here. A caller may choose to go on after damage, which leaves
  // zeros, but the other failures leave a buffer unwritten.
  std::exception_ptr first_failure_;
};

}  // namespace aes_cluster
