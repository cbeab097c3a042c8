#pragma once

// The arithmetic of slices, the pieces in which a caller of the library seals or opens a message.

#include "format/task.hpp"

namespace aes_cluster {

// A part of a message's plaintext. It is valid if it starts on a chunk, and ends on one or at the end of the
// message. An empty slice may lie anywhere in the message.
struct Slice {
  std::uint64_t offset;
  std::uint64_t size;
};

// Throws if the format cannot hold a message of this size.
void check_message_size(std::uint64_t message_bytes);

// The size of the plaintext of an encrypted file. Throws for a size that no encrypted file has.
std::uint64_t message_bytes_in(std::uint64_t file_bytes);

// Where a slice lies in the encrypted file, counting the header. Throws unless the slice is valid.
Range sealed_range(std::uint64_t message_bytes, Slice slice);

// The task that seals or opens a slice, as the cipher's mode says. Throws unless the slice is valid.
Task task_of_slice(const Cipher& cipher, std::uint64_t message_bytes, Slice slice);

}  // namespace aes_cluster
