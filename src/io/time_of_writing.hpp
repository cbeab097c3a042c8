#pragma once

#include "io/file.hpp"

namespace aes_cluster {

// rsync and rclone pass over a file whose size and modification time are as before, and rsync goes by whole
// seconds. New ciphertext often has the old one's size, so its time must tell them apart.
//
// This is the time for a file that may take the place of any of `predecessors`, here or in a copy. It is
// UTIME_OMIT, which leaves the time of writing, unless one of them was written in this very second.
timespec time_of_writing(const std::vector<Path>& predecessors);

}  // namespace aes_cluster
