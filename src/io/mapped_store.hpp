#pragma once

#include "io/posix_store.hpp"

namespace aes_cluster {

// Writes through a shared mapping. pwrite holds the file's lock while it copies, so that many threads are
// no faster than two; page faults run side by side.
//
// The file is open for reading and writing, and has its final size.
std::unique_ptr<PosixStore> make_mapped_store(File file, bool durable);

}  // namespace aes_cluster
