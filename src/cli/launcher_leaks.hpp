#pragma once

// A launcher sends the command line, and often standard input, to the other nodes. It does not encrypt them.

#include "cli/arguments.hpp"
#include "io/console.hpp"
#include "mpi/team.hpp"

namespace aes_cluster {

// Whether the command takes anything from standard input.
bool reads_standard_input(const Arguments& arguments);

// Collective. Throws if srun is sending other nodes a key, data or names on standard input, or if they have
// data of their own there. Warns of a context that it has sent.
void check_launcher_leaks(const Arguments& arguments, const Launch& launch, Team& team, Console& console);

// The same for a command whose tasks do not know each other, and each read the keys for themselves.
void check_leaks_of_separate_tasks(const Arguments& arguments, const Launch& launch, Console& console);

}  // namespace aes_cluster
