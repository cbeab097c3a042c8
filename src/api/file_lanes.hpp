#pragma once

// The pipelines of the file calls. Pinning buffers and testing a GPU take longer than reading most tensors
// does, so a pipeline is kept for the next call. Its keys are wiped after each.

#include "api/file_settings.hpp"
#include "api/pieces.hpp"
#include "pipeline/pipeline.hpp"
#include "pipeline/schedule.hpp"
#include "pipeline/tuning.hpp"

namespace aes_cluster {

// The threads that a call may keep busy.
unsigned cores_for_a_call();

struct LaneRequest {
  int device;  // a GPU, or on_the_cpu
  const Plan& plan;
  const RangeSet& chunks;
  Forecast forecast;
  const std::string& subject;
  const ShouldStop& should_stop;
  bool in_order = false;  // the sink takes the chunks only from the first to the last
};

// One call's use of a pipeline, for some chunks that one device seals or opens.
class FileLanes {
 public:
  explicit FileLanes(const LaneRequest& request);
  FileLanes(const FileLanes&) = delete;
  FileLanes& operator=(const FileLanes&) = delete;
  ~FileLanes();

  // Memory of the lanes' GPU, as large as a fragment. Nothing if the cipher runs on the CPU.
  [[nodiscard]] std::optional<Located<Bytes>> scratch(unsigned lane) const;
  // Copies between a lane's memory and the caller's, which is on the host if the lanes are on the CPU.
  void copy(unsigned lane, std::span<const GpuScratch::Copy> copies) const;
  // How many a source should put in a fragment. It is fewer in a small call, so that all lanes have work.
  [[nodiscard]] std::uint64_t fragment_chunks() const;
  // Deals out the request's chunks, this many at most. Thread-safe.
  std::optional<Range> next_chunks(std::uint64_t most) { return schedule_.next(0, most); }
  // Returns when the source has no more fragments. Throws if the caller stops it.
  void run(Source& source, Sink& sink);

  class Kept;

 private:
  LaneRequest request_;
  std::unique_ptr<Kept> kept_;
  Schedule schedule_;
  bool is_sound_ = true;
};

// Waits for the work that a caller has queued on these GPUs. `stream` stands in for the default one.
void wait_for_stream(const std::set<int>& gpus, CallerStream stream, const ShouldStop& should_stop,
                     const std::string& subject);

Error stopped_by_caller(std::string_view subject);

void release_idle_lanes();

}  // namespace aes_cluster
