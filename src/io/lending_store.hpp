#pragma once

#include "io/posix_store.hpp"

namespace aes_cluster {

// Lends a file's bytes through a mapping, so that nothing has to copy them out of the page cache. Wherever
// the mapping fails it lends nothing, and `read` either gets the bytes or names the cause.
std::unique_ptr<PosixStore> make_lending_store(File file);

}  // namespace aes_cluster
