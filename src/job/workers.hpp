#pragma once

#include "cuda/gpu.hpp"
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
  bool direct_io = false;
};

// Each rank's engine and pipeline.
class Workers {
 public:
  // Collective. Chooses the CPU or one of `gpus` for this rank, and starts it.
  Workers(const EngineSpec& spec, Workload workload, Team& team, const Gpus& gpus);

  // Every rank calls this, within a step of the team. It takes fragments from `source` to `sink` until the
  // time is up or the team is stopping, and returns true if none is left. Under scatter, only rank 0's source
  // and sink are used.
  bool run(Source& source, Sink& sink, std::uint64_t until_ns);

  // How many ranks, from rank 0 on, touch the files.
  [[nodiscard]] unsigned readers() const {
    return workload_.transport == Transport::scatter ? 1 : narrow<unsigned>(team_.size());
  }
  [[nodiscard]] const Tuning& tuning() const { return tuning_; }
  [[nodiscard]] const Stores& stores() const { return workload_.stores; }
  [[nodiscard]] const std::string& backend() const { return backend_; }  // gpu, cpu or mixed
  [[nodiscard]] std::string device() const { return engine_->device(); }

 private:
  [[nodiscard]] std::optional<int> choose_gpu(const Gpus& gpus) const;
  void start_engine(const Gpus& gpus, std::optional<int> gpu);

  const EngineSpec& spec_;
  Workload workload_;
  Team& team_;
  Tuning tuning_;
  std::string backend_;
  std::unique_ptr<Engine> engine_;
  std::optional<Pipeline> pipeline_;
};

}  // namespace aes_cluster
