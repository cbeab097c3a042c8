#pragma once

// What differs from one MPI to another before MPI_Init.

#include "core/error.hpp"
#include "mpi/launch.hpp"

namespace aes_cluster {

// Sets the environment variables that this build's MPI needs.
void configure_mpi(const Launch& launch);

// False where MPI_Init is known to end the process, with advice that would not help.
bool may_start_mpi(const Launch& launch);

// For ranks that this build's MPI cannot join into one job. The hint names a launch that would work.
Error launch_error(const Launch& launch);

}  // namespace aes_cluster
