#pragma once

#include "cli/arguments.hpp"
#include "io/console.hpp"
#include "mpi/launch.hpp"
#include "mpi/team.hpp"

namespace aes_cluster {

// What a command has to work with. Every rank calls the command.
struct Invocation {
  const Arguments& arguments;
  Team& team;
  Console& console;
  const Launch& launch;
  mode_t public_mode;  // what the user's umask gives a file that holds no secret
};

void job_command(const Invocation& call);
void list_command(const Invocation& call);
void keygen_command(const Invocation& call);
void inspect_command(const Invocation& call);
void rewrap_command(const Invocation& call);
void bench_command(const Invocation& call);
void tune_command(const Invocation& call);
void info_command(const Invocation& call);

// Each task runs this alone, without MPI, which the user's command may want for itself. Returns the exit
// code.
int mount_command(Arguments arguments, const Launch& launch, Console& console);

}  // namespace aes_cluster
