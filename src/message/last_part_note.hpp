#pragma once

// The seek table of a compressed message lies in its last part, and nothing in the first tells which that is.
// So the folder has a note with that part's name. It is not authenticated, and serves only to say what to
// recall.

#include "io/file.hpp"

namespace aes_cluster {

constexpr const char* last_part_note_name = ".aes_cluster.last";

std::string last_part_note(std::uint64_t part);

// Nothing if the folder has no such note.
std::optional<std::uint64_t> read_last_part_note(const Path& folder);

}  // namespace aes_cluster
