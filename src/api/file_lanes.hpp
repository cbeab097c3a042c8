#pragma once

// The pipelines of the file calls. Pinning buffers and testing a GPU take longer than reading most tensors
// does, so a pipeline is kept for the next call. Its keys are wiped after each.

#include "api/file_settings.hpp"
#include "api/pieces.hpp"
#include "pipeline/pipeline.hpp"
#include "pipeline/tuning.hpp"

namespace aes_cluster {

// The threads that a call may keep busy.
unsigned cores_for_a_call();

struct LaneRequest {
  int device;  // a GPU, or on_the_cpu
  Forecast forecast;
  std::uint64_t chunks;  // how much there is to do
  const std::string& subject;
  const ShouldStop& should_stop;
  bool expands = false;  // the cores expand a compressed file, so a GPU only gets copies
};

// One call's use of a pipeline.
class FileLanes {
 public:
  explicit FileLanes(const LaneRequest& request);
  FileLanes(const FileLanes&) = delete;
  FileLanes& operator=(const FileLanes&) = delete;
  ~FileLanes();

  // Memory of the lanes' GPU, as large as a fragment. Nothing on the CPU.
  [[nodiscard]] std::optional<Located<Bytes>> scratch(unsigned lane) const;
  // Copies between a lane's memory and the caller's, which is on the host if the lanes are on the CPU.
  void copy(unsigned lane, std::span<const GpuScratch::Copy> copies) const;
  // How many a source should put in a fragment. It is fewer in a small call, so that all lanes have work.
  [[nodiscard]] std::uint64_t fragment_chunks() const;
  // Returns when the source has no more fragments. Throws if the caller stops it.
  void run(Source& source, Sink& sink);

  class Kept;

 private:
  LaneRequest request_;
  std::unique_ptr<Kept> kept_;
  bool is_sound_ = true;
};

// Waits for the work that a caller has queued on the GPU of each buffer. `stream` stands in for the default
// one.
void wait_for_stream(const std::vector<Residence>& residences, CallerStream stream,
                     const ShouldStop& should_stop, const std::string& subject);

template <class Span>
std::vector<Residence> residences_of(const std::vector<Piece<Span>>& pieces) {
  std::vector<Residence> residences;
  residences.reserve(pieces.size());
  for (const Piece<Span>& piece : pieces) residences.push_back(piece.buffer.residence);
  return residences;
}

Error stopped_by_caller(std::string_view subject);

void release_idle_lanes();

}  // namespace aes_cluster
