#pragma once

#include "io/posix_store.hpp"
#include "mpi/communicator.hpp"

namespace aes_cluster {

// How a parallel file system should spread a new file. Zero leaves the choice to it.
struct Striping {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;

  [[nodiscard]] bool chosen() const { return count != 0 || bytes != 0; }
};

// Reads and writes an open file through MPI-IO.
//
// Open MPI reports success for writes to a full disk and for reads that fail, and its collective and
// nonblocking calls can report a full count as well. So this makes only blocking, independent calls, on
// MPI_COMM_SELF, and checks their counts.
std::unique_ptr<PosixStore> make_mpi_store(const Communicator& communicator, File file, bool durable);

// Stripe hints count only when MPI-IO is the one to create the file. Errors call it `name`.
void create_striped(const Path& path, const std::string& name, Striping striping);

}  // namespace aes_cluster
