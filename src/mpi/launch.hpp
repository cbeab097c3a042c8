#pragma once

#include <cstdint>

namespace aes_cluster {

// How this process was started, as its environment tells before MPI does.
struct Launch {
  enum class Launcher : std::uint8_t {
    none,
    open_mpi,  // its mpirun
    hydra,     // the mpiexec of MPICH, Intel MPI and MVAPICH
    slurm,     // srun
    other,     // such as Cray's mpiexec and aprun, or Flux
  };
  static constexpr int unknown_size = 0;

  Launcher launcher = Launcher::none;
  int rank = 0;
  int size = 1;
  bool on_one_node = false;  // false too where the launcher does not say
  // The interfaces through which the launcher lets ranks find each other, where the environment shows them.
  bool offers_pmix = false;
  bool offers_pmi = false;
  // Open MPI 5's mpirun holds back an unfinished line of standard output, and may then print it on standard
  // error.
  bool mixes_outputs = false;

  static Launch from_environment();

  [[nodiscard]] bool by_launcher() const { return launcher != Launcher::none; }

  // Whether MPI, which has found that many ranks, has joined them as they were started.
  // An MPI that does not understand the launcher makes each process rank 0 of a job of its own.
  [[nodiscard]] bool agrees_with(int mpi_size) const;
  // One process reports a launch that failed. Where the size is unknown, rank 0 cannot tell that it did.
  [[nodiscard]] bool reports_bad_launch() const { return rank == 0 || (size == unknown_size && rank == 1); }
};

}  // namespace aes_cluster
