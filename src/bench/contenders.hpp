#pragma once

// Single measurements of a kernel under given settings. `bench` sweeps them, and `tune` searches them.

#include "bench/groups.hpp"
#include "bench/payload.hpp"

namespace aes_cluster::bench {

// A kernel, with the cipher that it is to run.
struct Contender {
  KernelInfo kernel;
  CipherCase cipher;
};

// The kernels that the settings name; by default every design, and "auto".
std::vector<Contender> contenders(const BenchSettings& settings, const MeasurableGpus& gpus);

// If the GPU cannot run it, the report gets a note of that.
bool can_run(const Contender& contender, const MeasurableGpus& gpus, BenchReport& report);

struct Transfers {
  std::uint64_t fragment_bytes = 0;
  PipelinePreset pipeline;
};

// The contender's preset, with each part that the settings give replaced.
Transfers transfers_of(const Contender& contender, const Conditions& conditions);

// One thread keeps `streams` fragments in flight. Returns the chunks that failed to open.
RangeSet stream_through(Engine& engine, const Submission& work, std::uint64_t fragment_units,
                        unsigned streams);

// Holds one payload in one kind of host memory. Every result is compared with OpenSSL's.
class ContenderBench {
 public:
  ContenderBench(const Conditions& conditions, HostMemory memory);

  BenchRow alone(const Contender& contender, LaunchShape shape);
  BenchRow with_transfers(const Contender& contender, unsigned block_threads, const Transfers& transfers);

 private:
  const Conditions& conditions_;
  Trace trace_;
  std::unique_ptr<Engine> allocator_;
  Payload payload_;
};

}  // namespace aes_cluster::bench
