#pragma once

// A message whose ciphertext lies in host memory. Its bytes are those that a file would have.

#include "api/file_reader.hpp"

namespace aes_cluster {

// `sealed` must have exactly the room for the header and the sealed pieces, which lie end to end.
void seal_into_memory(const FileSettings& settings, std::vector<Piece<ConstBytes>> pieces,
                      CallerStream stream, Bytes sealed);

// `sealed` must outlive the reader, and must not change.
FileReader open_in_memory(const FileSettings& settings, ConstBytes sealed);

}  // namespace aes_cluster
