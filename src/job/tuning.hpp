#pragma once

#include "job/spec.hpp"

namespace aes_cluster {

// What the engines and the pipeline are sized for.
struct Workload {
  std::string subject;  // the file that errors name
  Mode mode = Mode::ctr;
  std::uint64_t units = 0;  // unbounded for a pipe
  Transport transport = Transport::posix;
};

struct Tuning {
  std::uint64_t fragment_units = 1;
  unsigned threads = 1;
  unsigned streams = 0;  // none on the CPU
  unsigned lanes = 1;
};

// Takes the user's choices, and the defaults for the rest. `any_gpu` sets the fragment size, which all ranks
// must share.
Tuning tune(const EngineSpec& spec, const Workload& workload, const Communicator& communicator, bool own_gpu,
            bool any_gpu);

}  // namespace aes_cluster
