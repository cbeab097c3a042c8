#pragma once

#include "cuda/gpu.hpp"
#include "job/late_gpu.hpp"
#include "job/spec.hpp"
#include "mpi/team.hpp"
#include "pipeline/pipeline.hpp"

namespace aes_cluster {

// What the engines and the pipeline are sized for.
struct Workload {
  std::string subject;  // the file that errors name
  Mode mode = Mode::ctr;
  std::uint64_t units = 0;  // unbounded for a pipe
  Transport transport = Transport::posix;
  Stores stores{};  // Workers fills in what depends on the tuning
  Forecast forecast{};
  bool verdicts_only = false;  // nothing is written or compared
  // With either of these, the pipeline keeps to the cores. They expand, and compressing has lanes of its own.
  bool expands = false;
  bool compresses = false;
};

// What one rank's lanes have worked with so far.
struct LaneReport {
  std::string device = "cpu";
  std::string gpu_failure;  // why a GPU that should have joined did not. Empty if nothing went wrong
  Tuning tuning;            // of the lanes that the job began with, and the streams of a GPU that joined them
  std::uint64_t fragment_bytes = 0;
  bool has_used_gpu = false;
  bool has_used_cores = false;
  std::uint64_t taken_over_bytes = 0;  // of a stopped job's compressed data
};

struct ChosenGpu {
  int device = 0;
  std::string pci_address;
};

// This rank's among those of its node. If there is none, that is an error where one is `required`, and where
// the driver has failed.
std::optional<ChosenGpu> choose_gpu(const Gpus& gpus, Team& team, bool required);

// Each rank's engines and pipeline.
class Workers {
 public:
  // Collective. Starts this rank on the CPU or on one of `gpus`, which must outlive this.
  Workers(const EngineSpec& spec, Workload workload, Team& team, const Gpus& gpus);

  // Every rank calls this, within a step of the team. It takes fragments from `source` to `sink` until the
  // time is up or the team is stopping, and returns true if none is left. Under scatter, only rank 0's source
  // and sink are used.
  bool run(Source& source, Sink& sink, std::uint64_t until_ns);

  // How many ranks, from rank 0 on, touch the files.
  [[nodiscard]] unsigned readers() const {
    return workload_.transport == Transport::scatter ? 1 : narrow<unsigned>(team_.size());
  }
  [[nodiscard]] const Stores& stores() const { return workload_.stores; }
  [[nodiscard]] LaneReport report() const;

 private:
  [[nodiscard]] bool scatters() const {
    return workload_.transport == Transport::scatter && team_.size() > 1;
  }
  void try_gpu(bool required, const std::function<void()>& set_up);
  [[nodiscard]] Resources resources() const;
  [[nodiscard]] StartedGpu start_gpu(const ChosenGpu& chosen, GpuRole role) const;
  [[nodiscard]] Crew cpu_crew(unsigned lanes) const;
  void await_gpu();
  void adopt_gpu();

  const EngineSpec& spec_;
  Workload workload_;
  Team& team_;
  const Gpus& gpus_;
  LaneSettings asked_;
  Tuning tuning_;
  std::string gpu_failure_;
  std::unique_ptr<Engine> cpu_;  // null if the rank began on its GPU
  std::optional<StartedGpu> gpu_;
  std::optional<Pipeline> pipeline_;
  std::optional<LateGpu> late_gpu_;  // last, since its thread uses the others
};

}  // namespace aes_cluster
