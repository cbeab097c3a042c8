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
  // That of the lanes that the job began with, and the streams of a GPU that joined them.
  [[nodiscard]] const Tuning& tuning() const { return tuning_; }
  [[nodiscard]] const Stores& stores() const { return workload_.stores; }
  [[nodiscard]] std::string device() const { return (gpu_ ? gpu_->engine : cpu_)->device(); }
  // Why a GPU that should have joined did not. Empty if nothing went wrong.
  [[nodiscard]] const std::string& gpu_failure() const { return gpu_failure_; }
  // Collective. What the ranks have used so far: gpu, cpu or mixed.
  [[nodiscard]] std::string backend() const;

 private:
  struct ChosenGpu {
    int device = 0;
    std::string pci_address;
  };

  [[nodiscard]] bool scatters() const {
    return workload_.transport == Transport::scatter && team_.size() > 1;
  }
  void try_gpu(bool required, const std::function<void()>& set_up);
  [[nodiscard]] std::optional<ChosenGpu> find_gpu(bool required) const;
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
