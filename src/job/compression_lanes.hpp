#pragma once

#include <future>

#include "compression/batch_compressor.hpp"
#include "compression/slab_compressor.hpp"
#include "job/workers.hpp"

namespace aes_cluster {

// A thread that takes slabs through reading, compressing, sealing and writing. It has one buffer:
//
//   | sealed chunks | a SlabCompressor's lead | a slab's data |
struct CompressionLane {
  explicit CompressionLane(unsigned level);

  [[nodiscard]] Bytes room_to_seal() const;
  // The lead is free while the GPU works.
  [[nodiscard]] Bytes room_to_download() const;
  [[nodiscard]] Bytes room_to_compress(std::uint64_t data_bytes) const;
  [[nodiscard]] Bytes room_to_read() const;

  HostBuffer buffer;
  SlabCompressor cpu;
  std::unique_ptr<BatchCompressor> gpu;  // null if it has none
  std::uint64_t batch_slabs = 1;
};

// One rank's lanes for compressing. The cores begin at once. Where they are the limit, and the job is long
// enough to gain by a GPU, that is started meanwhile, and the lanes take it up as it becomes ready.
class CompressionLanes {
 public:
  struct Workload {
    std::uint64_t bytes = 0;          // this rank's share; unbounded for a pipe
    std::uint64_t largest_bytes = 0;  // of one message
    bool resumes = false;
  };
  // The arguments must outlive this.
  CompressionLanes(const JobSpec& spec, Team& team, const Gpus& gpus)
      : spec_(spec), team_(team), gpus_(gpus) {}
  void plan(const Workload& workload);

  // Every lane calls `step` again and again, until the time is up, the team is stopping, or it returns false
  // on any.
  void run(const std::function<bool(CompressionLane& lane)>& step, std::uint64_t until_ns);

  // Gives back the lanes' memory, which the next pass may need.
  void rest() { lanes_.clear(); }

  // A lane tells how some slabs have fared. Where they have not shrunk, the next are only sampled, on the
  // cores.
  void note(const std::vector<Slab>& slabs, bool on_gpu);
  void note_stored() { stored_bytes_ += slab_bytes; }
  void note_taken_over(std::uint64_t bytes) { taken_over_bytes_ += bytes; }
  [[nodiscard]] bool expects_no_gain() const { return expects_no_gain_; }

  [[nodiscard]] LaneReport report() const;

 private:
  enum class Gpu { unwanted, not_yet, starting, ready };
  // How long the lanes had spent compressing at some moment, all together.
  struct Look {
    std::uint64_t ns = 0;
    double compressing_seconds = 0;
  };

  [[nodiscard]] bool requires_gpu() const { return spec_.engine.backend == Backend::gpu; }
  [[nodiscard]] std::uint64_t done_bytes() const { return cpu_bytes_ + gpu_bytes_ + stored_bytes_; }
  [[nodiscard]] unsigned affordable_lanes() const;
  [[nodiscard]] unsigned cpu_lanes() const;
  [[nodiscard]] unsigned gpu_lanes() const;
  [[nodiscard]] bool starts_in_the_background() const;
  [[nodiscard]] bool gpu_would_pay();
  void start_gpu_if_it_pays();
  void start_gpu();
  void note_failure();
  void give_gpu_to(CompressionLane& lane);
  [[nodiscard]] CompressionLane* lane_if_it_works(unsigned number);

  const JobSpec& spec_;
  Team& team_;
  const Gpus& gpus_;
  Workload workload_;
  std::atomic<bool> expects_no_gain_ = false;
  std::atomic<std::uint64_t> cpu_bytes_ = 0;  // of full slabs
  std::atomic<std::uint64_t> gpu_bytes_ = 0;
  std::atomic<std::uint64_t> stored_bytes_ = 0;
  std::atomic<std::uint64_t> taken_over_bytes_ = 0;
  std::atomic<unsigned> lanes_on_gpu_ = 0;
  std::atomic<bool> gpu_is_full_ = false;
  mutable std::mutex mutex_;
  std::string gpu_failure_;
  Look last_look_;
  std::atomic<Gpu> gpu_ = Gpu::not_yet;
  BatchSettings batch_;
  std::unique_ptr<Engine> engine_;
  std::vector<std::unique_ptr<CompressionLane>> lanes_;  // null while one does not work
  std::future<void> starting_;                           // last, since its thread uses the others
};

}  // namespace aes_cluster
