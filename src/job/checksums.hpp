#pragma once

// --checksums and --plaintext-checksums: lists that `sha256sum -c` checks from the job's working directory.

#include "job/runner.hpp"

namespace aes_cluster {

// Collective, after the output has been published. The ranks and their threads share the files. A job with
// failures writes no list. `new_envelope` is on rank 0, and empty unless the job has made one.
void write_checksums(const RunningJob& job, const Path& new_envelope);

}  // namespace aes_cluster
