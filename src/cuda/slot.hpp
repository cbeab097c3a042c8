#pragma once

#include "cuda/device_keys.hpp"
#include "cuda/kernel.hpp"

namespace aes_cluster {

// Tells the time of a CUDA event on the clock of now_ns, by its distance from an anchor event whose time is
// known on both clocks.
class EventClock {
 public:
  // Renews the anchor if it is old. Call it on an idle stream, before recording the events to be timed.
  void keep_in_step(cudaStream_t stream);
  [[nodiscard]] std::uint64_t ns_of(const CudaEvent& event) const;

 private:
  CudaEvent anchor_ = make_event();
  std::uint64_t anchor_ns_ = 0;
};

// The one stream on which an engine's slots take turns to copy to the GPU. If each used its own stream, the
// copies would share the link and all finish together, and the link would then be idle while every slot ran
// its kernel and copied back.
class Uploader {
 public:
  void upload(std::uint8_t* to, ConstBytes from, const CudaEvent& before, const CudaEvent& after);
  void drain() noexcept;

 private:
  std::mutex mutex_;
  CudaStream stream_ = make_stream();
};

// Whether a task's input, and its output, must go through a staging buffer.
bool stages_input(const Submission& submission, const GpuSettings& settings);
bool stages_output(const Submission& submission, const GpuSettings& settings);

// What one task in flight needs: a stream, staging buffers in GPU memory, keys and events. One thread uses it
// at a time, with the slot's GPU current.
class Slot {
 public:
  // The arguments must outlive this. `number` is its stream's in a trace.
  Slot(Uploader& uploader, const GpuSettings& settings, const GpuInfo& gpu, std::int32_t number);

  // Queues the kernel and its second pass, and a copy through a staging buffer for each side that it cannot
  // use where it is.
  void start(const Kernel& kernel, const Submission& submission);
  // Waits until that work is done. `finish` must still be called.
  void wait() const { wait_for(started_.stream); }
  // Waits until that work is done, and records its phases unless `trace` is null. Returns the chunks that
  // failed to open. Throws if the two passes disagree.
  RangeSet finish(Trace* trace);
  // Waits for whatever was queued, even by a `start` that threw, and reports nothing.
  void abandon() noexcept;
  void forget_keys() { keys_.forget(); }

  // The copy that the last submission asked for, if any.
  [[nodiscard]] const std::optional<Sample>& sample() const { return started_.sample; }

 private:
  struct Started {
    cudaStream_t stream = nullptr;  // the caller's, or else the slot's own
    bool on_callers_stream = false;
    std::uint64_t fragment = no_fragment;
    std::array<std::uint64_t, 3> phase_bytes{};
    std::uint64_t first_byte = 0;  // of the plaintext
    Range opened_chunks{};
    Bytes resealed{};  // the output, if the task reseals
    std::optional<Sample> sample{};
  };

  void begin(const Submission& submission);
  void start_resealing(const Kernel& kernel, const Submission& submission);
  [[nodiscard]] kernels::Dispute& dispute() const;
  [[nodiscard]] Bytes damage_flags() const;
  [[nodiscard]] kernels::SecondPass second_pass() const;
  void check_passes_agree() const;
  void blank_damaged_chunks() const;
  void queue_input(ConstBytes to_stage);
  [[nodiscard]] ConstBytes queue_sample(ConstBytes from, std::size_t half) const;
  void mark(const CudaEvent& phase_edge) const;
  void record_phases(Trace& trace) const;

  std::int32_t number_;
  Uploader& uploader_;
  const GpuSettings& settings_;
  const GpuInfo& gpu_;
  CudaStream own_stream_;
  DeviceBuffer staged_input_;
  DeviceBuffer staged_output_;
  DeviceBuffer done_shares_;
  HostBuffer mapped_;  // the input and the output of a sample, a Dispute, and a damage flag for each chunk
  DeviceKeys keys_;    // always loaded on the slot's own stream
  std::optional<DeviceKeys> new_keys_;  // made when a task first reseals
  CudaEvent keys_loaded_;
  EventClock clock_;
  std::array<CudaEvent, 4> phase_edges_;  // the start of h2d, then the ends of h2d, cipher and d2h
  Started started_;
};

}  // namespace aes_cluster
