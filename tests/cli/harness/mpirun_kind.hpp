#pragma once

#include <cstdint>
#include <string>

namespace aes_cluster::test {

// Launchers differ in what they do with standard input and output.
enum class MpirunKind : std::uint8_t {
  open_mpi_4,
  open_mpi_5,
  hydra,  // that of MPICH and Intel MPI
};

// `version` is what `mpirun --version` prints.
inline MpirunKind mpirun_kind(const std::string& version) {
  if (version.find("Open MPI") == std::string::npos) return MpirunKind::hydra;
  return version.find("(Open MPI) 4.") != std::string::npos ? MpirunKind::open_mpi_4 : MpirunKind::open_mpi_5;
}

}  // namespace aes_cluster::test
