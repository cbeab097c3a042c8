#pragma once

#include <vector>

#include "io/file.hpp"

namespace aes_cluster {

// The regular files that take what this job prints: its own standard output and error, those of its launcher
// and its batch script, and what a tee among these writes. Only this host's processes can be seen.
std::vector<FileStatus> find_job_logs();

}  // namespace aes_cluster
