#pragma once

#include "io/file.hpp"

namespace aes_cluster::bench {

// A new file with no name, so that it disappears when the process ends, even by a crash.
File make_scratch_file(const std::string& directory);

}  // namespace aes_cluster::bench
