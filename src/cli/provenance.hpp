#pragma once

// Where a log came from, for whoever reads it later.

#include "cli/arguments.hpp"
#include "timing/hdf5_image.hpp"

namespace aes_cluster {

// The command and its options, those of a configuration too, as a shell would take them. The values that are
// secret, or that tell of keys, are replaced by HIDDEN.
std::string command_line_of(const Arguments& arguments);

// That, the time of `start_ns`, and the Slurm job.
Attributes provenance_of(const Arguments& arguments, std::uint64_t start_ns);

}  // namespace aes_cluster
