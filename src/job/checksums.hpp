#pragma once

// --checksums and --plaintext-checksums: lists that `sha256sum -c` checks from the job's working directory.

#include "job/runner.hpp"

namespace aes_cluster {

// Collective, after the output has been published. The ranks and their threads share the files. A job with
// failures writes no list.
void write_checksums(const RunningJob& job);

}  // namespace aes_cluster
