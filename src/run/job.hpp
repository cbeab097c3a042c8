#pragma once

#include "cuda/gpu.hpp"
#include "mpi/team.hpp"
#include "run/console.hpp"
#include "run/options.hpp"

namespace aes_cluster {

// What every part of a job works with.
struct Job {
  const Options& options;
  Team& team;
  Console& console;
  const Gpus& gpus;
};

// Encrypts, decrypts or verifies, then reports. Every rank calls it.
void run_job(const Job& job);

}  // namespace aes_cluster
