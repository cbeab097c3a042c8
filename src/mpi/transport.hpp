#pragma once

#include "core/names.hpp"
#include "mpi/team.hpp"
#include "pipeline/pipeline.hpp"

namespace aes_cluster {

// How the bytes get to the ranks: each rank reads and writes the files itself, or rank 0 scatters and
// gathers.
enum class Transport { automatic, mpiio, scatter, posix };
constexpr std::array<std::string_view, 4> names_of(Transport /*kind*/) {
  return {"auto", "mpiio", "scatter", "posix"};
}

// Throws if the user chose a transport in which every rank touches the files. `what` is why only one may.
void check_one_rank_may_do_the_io(Transport asked, const Team& team, std::string_view what);

struct TransportNeeds {
  bool one_rank = false;  // only rank 0 may touch the files
  bool striping = false;  // the output is one file, for which the user gave MPI-IO hints
};

struct TransportChoice {
  Transport transport;
  int working_ranks;  // under `auto`, only those that share rank 0's files
  bool works;         // whether this rank is one of them
};

// Collective. `join` runs on the ranks other than 0, and names a file that its rank does not share with rank
// 0.
TransportChoice choose_transport(Transport asked, TransportNeeds needs, Team& team,
                                 const std::function<std::optional<std::string>()>& join);

// Pipeline::run under the scatter transport: rank 0 runs the round, and the other ranks serve it with their
// engines.
bool run_scattered(Team& team, Pipeline& pipeline, const Pipeline::Round& round, bool overlap);

}  // namespace aes_cluster
