#pragma once

#include "format/part_layout.hpp"

namespace aes_cluster {

// The parts that a folder holds, by their numbers. Throws unless it has the first.
std::map<std::uint64_t, FileStatus> list_parts(const Path& folder);

// For locate_parts.
ChunkTrial chunk_trial(const Path& folder, const Cipher& cipher);

}  // namespace aes_cluster
