#include "cuda/slot.hpp"

#include <fmt/core.h>

#include "engine/checked_engine.hpp"

namespace aes_cluster {
namespace {

constexpr std::uint64_t sample_side_bytes = task_buffer_bytes(Mode::seal, 1);
constexpr std::uint64_t dispute_offset = 2 * sample_side_bytes;
constexpr std::uint64_t flags_offset = dispute_offset + sizeof(kernels::Dispute);
static_assert(dispute_offset % alignof(kernels::Dispute) == 0);

std::uint64_t most_chunks(const GpuSettings& settings) {
  return most_chunks_in(std::max(settings.max_task_bytes, settings.max_resident_bytes));
}

// Whether a kernel on this GPU can use a buffer where it is, with no copy.
template <class Span>
bool kernel_can_use(const Located<Span>& buffer, int device) {
  const Residence& residence = buffer.residence;
  return is_aligned(buffer.bytes.data()) &&
         (residence.kind == Residence::Kind::managed ||
          (residence.kind == Residence::Kind::device && residence.gpu == device));
}

// The bytes of the output that must come back from the GPU.
Range wanted_output(const Submission& submission) {
  if (!submission.verdicts_only) return {0, submission.task.output_bytes()};
  return submission.sample.empty() ? Range() : submission.task.output_range(submission.sample);
}

}  // namespace

bool stages_input(const Submission& submission, const GpuSettings& settings) {
  return !kernel_can_use(submission.input, settings.device);
}

// The second pass reads the input, so the first must not write over it.
bool stages_output(const Submission& submission, const GpuSettings& settings) {
  return !kernel_can_use(submission.output, settings.device) ||
         (settings.second_pass && submission.input.bytes.data() == submission.output.bytes.data());
}

// CUDA gives an interval as a float. Within a second of the anchor that is exact to 0.1 us, and the two
// clocks have had no time to drift apart.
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

Slot::Slot(Uploader& uploader, const GpuSettings& settings, const GpuInfo& gpu, std::int32_t number)
    : number_(number),
      uploader_(uploader),
      settings_(settings),
      gpu_(gpu),
      own_stream_(make_stream()),
      staged_input_(allocate_on_device(settings.max_task_bytes)),
      staged_output_(allocate_on_device(settings.max_task_bytes)),
      done_shares_(allocate_on_device(
          sizeof(kernels::DoneShare) *
          kernels::most_shares(most_chunks(settings), narrow<std::uint64_t>(gpu.multiprocessors)))),
      mapped_(allocate_mapped(flags_offset + most_chunks(settings))),
      keys_(own_stream_.get()),
      keys_loaded_(make_event()),
      phase_edges_{make_event(), make_event(), make_event(), make_event()} {}

void Slot::start(const Kernel& kernel, const Submission& submission) {
  const Task& task = submission.task;
  if (task.cipher.mode == Mode::reseal) return start_resealing(kernel, submission);
  const ConstBytes input = submission.input.bytes.first(task.input_bytes);
  const Bytes output = submission.output.bytes.first(task.output_bytes());
  const bool input_is_staged = stages_input(submission, settings_);
  const bool output_is_staged = stages_output(submission, settings_);
  begin(submission);
  DeviceWork work{.input = input_is_staged ? staged_input_.get() : input.data(),
                  .output = output_is_staged ? staged_output_.get() : output.data(),
                  .damaged = damage_flags().data(),
                  .stream = started_.stream,
                  .block_threads = settings_.block_threads,
                  .second_pass = second_pass()};

  // The sample's input is copied before the kernel runs, because the output may overwrite it.
  std::optional<Sample>& sample = started_.sample;
  if (sample) sample->input = queue_sample(part_of(input, task.input_range(submission.sample)), 0);
  keys_.supply(kernel, task.cipher, work);
  queue_input(input_is_staged ? input : ConstBytes());
  launch(kernel, gpu_, task, work);
  mark(phase_edges_[2]);
  const Range wanted = wanted_output(submission);
  if (output_is_staged)
    copy_async(output.data() + wanted.begin, work.output + wanted.begin, wanted.size(), started_.stream);
  if (sample) sample->output = queue_sample(part_of(output, task.output_range(submission.sample)), 1);
  mark(phase_edges_[3]);
}

// The first kernel opens from one staging buffer into the other, and the second seals back into the first. So
// the plaintext never leaves the GPU's memory.
void Slot::start_resealing(const Kernel& kernel, const Submission& submission) {
  const Task& task = submission.task;
  if (!submission.input.residence.on_host() || !submission.output.residence.on_host() || submission.stream)
    throw std::logic_error("only host memory can be resealed, on the engine's own streams");
  begin(submission);
  started_.resealed = submission.output.bytes.first(task.output_bytes());
  if (!new_keys_) new_keys_.emplace(own_stream_.get());
  const DeviceWork opening{.input = staged_input_.get(),
                           .output = staged_output_.get(),
                           .keys = keys_.load(task.cipher.key),
                           .damaged = damage_flags().data(),
                           .stream = started_.stream,
                           .second_pass = second_pass()};
  const DeviceWork sealing{.input = staged_output_.get(),
                           .output = staged_input_.get(),
                           .keys = new_keys_->load(task.cipher.new_key),
                           .stream = started_.stream,
                           .second_pass = second_pass()};
  queue_input(submission.input.bytes.first(task.input_bytes));
  launch(kernel, gpu_, task.opening(), opening);
  launch(kernel, gpu_, task.sealing(), sealing);
  mark(phase_edges_[2]);
  copy_async(started_.resealed.data(), sealing.output, started_.resealed.size(), started_.stream);
  mark(phase_edges_[3]);
}

// Notes what `finish` will need, and clears what the previous task left.
void Slot::begin(const Submission& submission) {
  const Task& task = submission.task;
  const std::uint64_t opened = opens(task.cipher.mode) ? task.units() : 0;
  started_ = {.stream = submission.stream ? cuda_stream_of(*submission.stream) : own_stream_.get(),
              .on_callers_stream = submission.stream.has_value(),
              .fragment = submission.stream ? no_fragment : task.fragment,
              .phase_bytes = {task.input_bytes, task.plaintext_bytes(), wanted_output(submission).size()},
              .first_byte = task.first_unit * plain_unit_bytes(task.cipher.mode),
              .opened_chunks = {task.first_unit, task.first_unit + opened}};
  if (!submission.sample.empty() && !submission.verdicts_only) started_.sample.emplace();
  dispute() = {};
  std::ranges::fill(damage_flags(), 0);
  if (started_.fragment != no_fragment) clock_.keep_in_step(own_stream_.get());
}

kernels::Dispute& Slot::dispute() const {
  return *reinterpret_cast<kernels::Dispute*>(&mapped_.bytes()[dispute_offset]);
}

kernels::SecondPass Slot::second_pass() const {
  if (!settings_.second_pass) return {};
  return {reinterpret_cast<kernels::DoneShare*>(done_shares_.get()), &dispute()};
}

void Slot::check_passes_agree() const {
  const kernels::Dispute found = dispute();
  if (found.found == 0) return;
  throw wrong_result_error(
      gpu_.name, fmt::format("near byte {}, where its multiprocessors {} and {} disagree",
                             started_.first_byte + found.chunk * chunk_bytes, found.first_multiprocessor,
                             found.second_multiprocessor));
}

Bytes Slot::damage_flags() const {
  return mapped_.bytes().subspan(flags_offset, started_.opened_chunks.size());
}

// Queues the copy to the staging buffer, and makes the task's stream wait for both the input and the key. On
// a caller's stream the key arrives by the slot's own stream; on the slot's own stream the input arrives by
// the uploader's. `to_stage` is empty if the input needs no copy.
void Slot::queue_input(ConstBytes to_stage) {
  if (started_.on_callers_stream) {
    record(keys_loaded_, own_stream_.get());
    copy_async(staged_input_.get(), to_stage.data(), to_stage.size(), started_.stream);
    hold_until(keys_loaded_, started_.stream);
  } else {
    uploader_.upload(staged_input_.get(), to_stage, phase_edges_[0], phase_edges_[1]);
    hold_until(phase_edges_[1], started_.stream);
  }
}

// Queues a copy into one half of the sample's room, and returns where it will be.
ConstBytes Slot::queue_sample(ConstBytes from, std::size_t half) const {
  if (from.size() > sample_side_bytes) throw std::length_error("a sample is larger than a chunk");
  const Bytes to = mapped_.bytes().subspan(half * sample_side_bytes, from.size());
  copy_async(to.data(), from.data(), from.size(), started_.stream);
  return to;
}

// A task on a caller's stream is not traced, so it is spared the cost of the events.
void Slot::mark(const CudaEvent& phase_edge) const {
  if (!started_.on_callers_stream) record(phase_edge, started_.stream);
}

// A caller of the library waits for one task, and wants it back soon, so its thread spins. The program has
// many tasks in flight and other work for the cores, so its threads sleep.
RangeSet Slot::finish(Trace* trace) {
  if (started_.on_callers_stream) {
    wait_for(started_.stream);
  } else {
    sleep_until(phase_edges_.back());
  }
  check_passes_agree();
  if (trace != nullptr && started_.fragment != no_fragment) record_phases(*trace);
  if (!started_.resealed.empty()) blank_damaged_chunks();
  return damaged_chunks(damage_flags(), started_.opened_chunks.begin);
}

// The second kernel has sealed the zeros that stand for a damaged chunk, and they must not pass for data.
void Slot::blank_damaged_chunks() const {
  const RangeSet damaged = damaged_chunks(damage_flags(), 0);
  for (const Range chunks : damaged.ranges()) {
    const Range bytes{sealed_chunk_offset(chunks.begin), sealed_chunk_offset(chunks.end)};
    std::ranges::fill(part_of(started_.resealed, overlap(bytes, {0, started_.resealed.size()})), 0);
  }
}

// The result is ignored because whatever made the owner abandon the task is the failure to report.
void Slot::abandon() noexcept {
  uploader_.drain();
  static_cast<void>(cudaStreamSynchronize(started_.stream));
}

// The host reads its clock a little after the anchor event happens, so an event's time can come out slightly
// in the future. The times are clamped to the present.
void Slot::record_phases(Trace& trace) const {
  constexpr std::array phases{Phase::h2d, Phase::cipher, Phase::d2h};
  const std::uint64_t now = now_ns();
  std::uint64_t begin = std::min(clock_.ns_of(phase_edges_[0]), now);
  for (std::size_t i = 0; i < phases.size(); ++i) {
    const std::uint64_t end = std::clamp(clock_.ns_of(phase_edges_[i + 1]), begin, now);
    trace.record({phases[i], {begin, end}, started_.fragment, started_.phase_bytes[i], no_lane, number_});
    begin = end;
  }
  trace.count_gpu_bytes(started_.phase_bytes[1]);
}

}  // namespace aes_cluster
