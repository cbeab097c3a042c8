#pragma once

#include "pipeline/pipeline.hpp"
#include "run/job.hpp"

namespace aes_cluster {

// What the crew is sized for.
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

// The user's choices, and for the rest the defaults. `any_gpu` sets the fragment size, which ranks must
// share.
Tuning tune(const Options& options, const Workload& workload, const Communicator& communicator, bool own_gpu,
            bool any_gpu);

// Every rank's engine and pipeline. All members are collective.
class Crew {
 public:
  Crew(const Job& job, Workload workload);

  // Takes fragments from `source` to `sink` for about `seconds`, or until the team is stopping. True if all
  // ranks' sources ran dry. Under scatter only rank 0's source and sink are used.
  bool run(Source& source, Sink& sink, double seconds);

  // The same for work that needs no engine. It is told when its time is up, and says whether it ran dry.
  bool run_round(double seconds, const std::function<bool(std::uint64_t until_ns)>& work);

  // How many ranks, from rank 0 on, touch the files.
  [[nodiscard]] int readers() const {
    return workload_.transport == Transport::scatter ? 1 : job_.team.size();
  }
  [[nodiscard]] const Tuning& tuning() const { return tuning_; }
  [[nodiscard]] const Workload& workload() const { return workload_; }
  [[nodiscard]] const std::string& backend() const { return backend_; }  // gpu, cpu or mixed
  [[nodiscard]] std::string device() const { return engine_->device(); }

 private:
  [[nodiscard]] std::optional<int> choose_gpu() const;
  void start_engine(std::optional<int> gpu);
  bool run_here(Source& source, Sink& sink, std::uint64_t until_ns);

  Job job_;
  Workload workload_;
  Tuning tuning_;
  std::string backend_;
  std::unique_ptr<Engine> engine_;
  std::optional<Pipeline> pipeline_;
};

}  // namespace aes_cluster
