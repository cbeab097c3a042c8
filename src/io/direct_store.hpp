#pragma once

#include "io/posix_store.hpp"

namespace aes_cluster {

// Reads and writes with O_DIRECT: the storage fills and drains the caller's buffers itself, so no core copies
// the bytes and the page cache stays as it was. Offsets and sizes may be anything. A buffer that is not
// placed as direct_buffer_offset says costs a copy.
//
// O_DIRECT takes only whole blocks. So the ragged end of a write is held in memory until a neighbouring write
// completes its block, or until `sync` or `close` writes it through the page cache. Therefore each byte may
// be written only once, and a read may miss what has been written since the last `sync`.
//
// Where the file system refuses O_DIRECT, pread and pwrite take over.
std::unique_ptr<PosixStore> make_direct_store(File file, bool durable);

}  // namespace aes_cluster
