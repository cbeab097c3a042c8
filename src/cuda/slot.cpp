#include "cuda/slot.hpp"

namespace aes_cluster {

// CUDA gives intervals as a float. Within a second of the anchor it is good to 0.1 us, and the two clocks
// have had no time to drift apart.
void EventClock::keep_in_step(cudaStream_t stream) {
  constexpr std::uint64_t max_age_ns = 1'000'000'000;
  if (anchor_ns_ != 0 && now_ns() - anchor_ns_ < max_age_ns) return;
  record(anchor_, stream);
  wait_for(anchor_);
  anchor_ns_ = now_ns();
}

std::uint64_t EventClock::ns_of(const CudaEvent& event) const {
  return anchor_ns_ + static_cast<std::uint64_t>(std::max(0.0, seconds_between(anchor_, event)) * 1e9);
}

void Uploader::upload(std::uint8_t* to, ConstBytes from, const CudaEvent& before, const CudaEvent& after) {
  const std::lock_guard lock(mutex_);
  record(before, stream_.get());
  copy_async(to, from.data(), from.size(), stream_.get());
  record(after, stream_.get());
}

void Uploader::drain() noexcept { static_cast<void>(cudaStreamSynchronize(stream_.get())); }

Slot::Slot(Uploader& uploader, std::uint64_t max_task_bytes)
    : uploader_(uploader),
      stream_(make_stream()),
      input_(allocate_on_device(max_task_bytes)),
      output_(allocate_on_device(max_task_bytes)),
      damaged_(allocate_mapped(most_chunks_in(max_task_bytes))),
      keys_(stream_.get()),
      marks_{make_event(), make_event(), make_event(), make_event()} {}

void Slot::start(const Kernel& kernel, const GpuInfo& gpu, const Task& task, ConstBytes input, Bytes output,
                 unsigned block_threads) {
  const std::uint64_t opened = task.cipher.mode == Mode::open ? task.units() : 0;
  started_ = {.fragment = task.fragment,
              .phase_bytes = {task.input_bytes, task.plaintext_bytes(), task.output_bytes()},
              .opened_chunks = {task.first_unit, task.first_unit + opened}};
  std::ranges::fill(damaged_.bytes().first(opened), 0);

  cudaStream_t stream = stream_.get();
  if (task.fragment != no_fragment) clock_.keep_in_step(stream);
  DeviceWork work{input_.get(), output_.get(), nullptr, damaged_.bytes().data(), stream, {}, block_threads};
  keys_.supply(kernel, task.cipher, work);
  uploader_.upload(input_.get(), input.first(task.input_bytes), marks_[0], marks_[1]);
  hold_until(marks_[1], stream);
  launch(kernel, gpu, task, work);
  record(marks_[2], stream);
  copy_async(output.data(), output_.get(), task.output_bytes(), stream);
  record(marks_[3], stream);
}

RangeSet Slot::finish(Trace& trace) {
  sleep_until(marks_.back());
  if (started_.fragment != no_fragment) record_phases(trace);
  return damaged_chunks(damaged_.bytes().first(started_.opened_chunks.size()), started_.opened_chunks.begin);
}

void Slot::abandon() noexcept {
  uploader_.drain();
  static_cast<void>(cudaStreamSynchronize(stream_.get()));
}

// The anchor's time is read just after it happened, so an event's can come out a little in the future.
void Slot::record_phases(Trace& trace) const {
  constexpr std::array phases{Phase::h2d, Phase::cipher, Phase::d2h};
  const std::uint64_t now = now_ns();
  std::uint64_t begin = std::min(clock_.ns_of(marks_[0]), now);
  for (std::size_t i = 0; i < phases.size(); ++i) {
    const std::uint64_t end = std::clamp(clock_.ns_of(marks_[i + 1]), begin, now);
    trace.record({phases[i], {begin, end}, started_.fragment, started_.phase_bytes[i]});
    begin = end;
  }
}

}  // namespace aes_cluster
