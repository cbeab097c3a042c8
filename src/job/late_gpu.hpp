#pragma once

#include <atomic>
#include <future>
#include <mutex>

#include "engine/engine.hpp"
#include "pipeline/gpu_role.hpp"
#include "pipeline/pipeline.hpp"
#include "pipeline/tuning.hpp"

namespace aes_cluster {

// A GPU's engine, and the lanes that it was sized for.
struct StartedGpu {
  std::unique_ptr<Engine> engine;
  Tuning tuning;
  Crew crew;
};

// Under --backend auto the cores start at once. This follows their pace, and starts a GPU beside them if the
// rest of the job is long enough to gain by it.
class LateGpu {
 public:
  // Returns nothing if there is no GPU.
  using Start = std::function<std::optional<StartedGpu>(GpuRole role)>;

  // `bytes` is this rank's share of the job, which is unbounded for a pipe. It is done on this many lanes.
  LateGpu(std::uint64_t bytes, unsigned lanes, Circumstances circumstances, GpuJudge judge, Start start)
      : bytes_(bytes),
        lanes_(lanes),
        circumstances_(circumstances),
        judge_(judge),
        start_(std::move(start)) {}

  // Any lane calls this when it has done a fragment.
  void note_progress(std::uint64_t bytes);
  // Whether the attempt to start a GPU has ended.
  [[nodiscard]] bool has_answer() const { return has_answer_; }

  // These two are for when it has. The second gives what `start` returned or threw, and works once.
  [[nodiscard]] GpuRole role() const { return role_; }
  std::optional<StartedGpu> take() { return answer_.get(); }

 private:
  // The moment from which the pace is measured.
  struct Origin {
    std::uint64_t ns = 0;
    double cpu_seconds = 0;
    std::uint64_t bytes = 0;
  };

  void begin();

  std::uint64_t bytes_;
  unsigned lanes_;
  Circumstances circumstances_;
  GpuJudge judge_;
  Start start_;

  std::mutex mutex_;
  std::uint64_t done_fragments_ = 0;
  std::uint64_t done_bytes_ = 0;
  Origin origin_;
  std::uint64_t next_look_ns_ = 0;
  GpuRole role_ = GpuRole::none;
  std::atomic<bool> has_answer_ = false;
  std::future<std::optional<StartedGpu>> answer_;  // last, since its thread uses the others
};

}  // namespace aes_cluster
