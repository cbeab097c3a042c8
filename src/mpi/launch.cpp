#include "mpi/launch.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <string_view>

namespace aes_cluster {
namespace {

using Launcher = Launch::Launcher;

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

std::optional<int> number_in(const char* variable) {
  const char* const text = std::getenv(variable);
  int number = 0;
  if (text == nullptr || std::from_chars(text, text + std::strlen(text), number).ec != std::errc())
    return std::nullopt;
  return number;
}

// The highest rank that PMI, PMIx or Cray's launchers (PALS and ALPS) give this process. One of them may be
// left over from an outer launch, and taking the highest keeps that from making every process rank 0.
std::optional<int> highest_rank() {
  return std::ranges::max(std::array{number_in("PMI_RANK"), number_in("PMI_ID"), number_in("PMIX_RANK"),
                                     number_in("PALS_RANKID"), number_in("ALPS_APP_PE")});
}

// Whether an interactive shell started this process. Such a shell has a terminal, and gives each command a
// process group of its own; in $(...) it ignores SIGTSTP instead. Neither holds for a task that srun starts.
bool is_typed_in_a_shell() {
  const int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (terminal < 0 || close(terminal) != 0) return false;
  struct sigaction on_stop {};
  return getpgrp() != getsid(0) ||
         (sigaction(SIGTSTP, nullptr, &on_stop) == 0 && on_stop.sa_handler == SIG_IGN);
}

bool is_on_one_node(Launcher launcher, int size) {
  if (launcher == Launcher::open_mpi) return number_in("OMPI_COMM_WORLD_LOCAL_SIZE") == size;
  // Each part of a heterogeneous job counts only its own nodes.
  return launcher == Launcher::slurm && number_in("SLURM_STEP_NUM_NODES") == 1 && !is_set("SLURM_HET_SIZE");
}

Launch launched(Launcher launcher, int rank, int size) {
  return {.launcher = launcher,
          .rank = rank,
          .size = size == 1 && rank != 0 ? Launch::unknown_size : size,
          .on_one_node = is_on_one_node(launcher, size),
          .offers_pmix = is_set("PMIX_RANK"),
          .offers_pmi = is_set("PMI_RANK"),
          .mixes_outputs = launcher != Launcher::slurm && is_set("PRTE_LAUNCHED")};
}

// The variables of a Slurm step, and those of PMI, also reach whatever its tasks start.
Launch launched_in_step(int tasks) {
  const int task = number_in("SLURM_PROCID").value_or(0);
  const int rank = std::max(task, highest_rank().value_or(0));
  const int pmi_size = number_in("PMI_SIZE").value_or(1);
  // Either srun or another launcher ran inside the other, and only MPI can tell which.
  if (rank != task || (pmi_size != 1 && pmi_size != tasks))
    return launched(Launcher::other, rank, Launch::unknown_size);
  // The shell of `srun --pty bash` is task 0, and the other tasks' shells have ended for want of input.
  if (rank == 0 && is_set("SLURM_PTY_PORT") && is_typed_in_a_shell()) return {};
  return launched(Launcher::slurm, rank, tasks);
}

// A program under `mpirun -n 1` may itself call srun, whose tasks then all inherit "rank 0 of 1".
bool has_inherited_a_lone_rank() {
  if (number_in("OMPI_COMM_WORLD_SIZE")) {
    const char* const space = std::getenv("PMIX_NAMESPACE");
    return number_in("OMPI_COMM_WORLD_SIZE") == 1 &&
           (number_in("SLURM_TASK_PID") == getpid() ||
            (space != nullptr && std::string_view(space).starts_with("slurm.")));
  }
  // Hydra gives each of its own ranks a socket, and srun passes on none.
  const int descriptor = number_in("PMI_FD").value_or(-1);
  struct stat status {};
  const bool has_socket = descriptor >= 0 && fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode);
  return number_in("PMI_SIZE") == 1 && !has_socket;
}

}  // namespace

Launch Launch::from_environment() {
  // Not SLURM_NTASKS, which a batch script also has while it runs a single process.
  const std::optional<int> tasks = number_in("SLURM_STEP_NUM_TASKS");
  if (tasks && *tasks > 1 && has_inherited_a_lone_rank()) return launched_in_step(*tasks);
  // These two come first: inside a Slurm job, the step's variables describe their daemons, one for each node.
  if (const auto size = number_in("OMPI_COMM_WORLD_SIZE"))
    return launched(Launcher::open_mpi, number_in("OMPI_COMM_WORLD_RANK").value_or(0), *size);
  if (is_set("MPI_LOCALNRANKS")) {
    // With -pmi-port, Hydra numbers the ranks in PMI_ID and does not give the size.
    if (const auto id = number_in("PMI_ID")) return launched(Launcher::hydra, *id, unknown_size);
    if (const auto size = number_in("PMI_SIZE"))
      return launched(Launcher::hydra, number_in("PMI_RANK").value_or(0), *size);
  }
  if (tasks) return launched_in_step(*tasks);
  if (!highest_rank() && !is_set("PMI_SIZE")) return {};
  return launched(Launcher::other, highest_rank().value_or(0), number_in("PMI_SIZE").value_or(unknown_size));
}

bool Launch::agrees_with(int mpi_size) const {
  if (size != unknown_size) return mpi_size == size;
  return mpi_size > 1 || rank == 0;
}

}  // namespace aes_cluster
