#pragma once

// Where a log came from, for whoever reads it later.

#include "cli/arguments.hpp"
#include "timing/hdf5_image.hpp"

namespace aes_cluster {

// The command line without its secrets, the time of `start_ns`, and the Slurm job.
Attributes provenance_of(const Arguments& arguments, std::uint64_t start_ns);

}  // namespace aes_cluster
