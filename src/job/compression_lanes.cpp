#include "job/compression_lanes.hpp"

#include <fmt/core.h>

#include <thread>

#include "engine/checked_engine.hpp"

namespace aes_cluster {
namespace {

constexpr std::uint64_t sealing_bytes = mib + 128 * kib;
constexpr std::uint64_t lane_buffer_bytes = sealing_bytes + SlabCompressor::lead_bytes + slab_bytes;

// A rank is to stay under 512 MiB. This leaves room for the program, for MPI and for the list of files.
constexpr std::uint64_t memory_budget_bytes = 420 * mib;
constexpr std::uint64_t cuda_memory_bytes = 180 * mib;

// About what a core compresses while CUDA starts and ends. A GPU gains nothing with less.
constexpr std::uint64_t fewest_bytes_for_each_core = 256 * mib;
// The cores are the limit if they compress for this share of a stretch of time.
constexpr double busy_share = 0.6;
constexpr double shortest_look_seconds = 0.1;

// On a Hopper GPU, each doubling from 64 KiB on makes the output 2% smaller, and the job 4 to 10% slower.
constexpr std::uint64_t gpu_frame_bytes = 256 * kib;

// nvCOMP wants thousands of frames at once. Where few cores feed it, smaller batches are enough, and let the
// first writes begin sooner.
constexpr std::uint64_t batch_slabs_for(unsigned cores) { return cores < 4 ? 16 : 32; }

// The most that a FrameIndex takes for this much data.
std::uint64_t index_memory_bytes(std::uint64_t data_bytes) {
  return std::min(data_bytes / smallest_frame_bytes * 4, 96 * mib) + data_bytes / mib * 2;
}

}  // namespace

CompressionLane::CompressionLane(unsigned level)
    : buffer(HostBuffer::pageable(lane_buffer_bytes)), cpu(level) {}

Bytes CompressionLane::room_to_seal() const { return buffer.bytes().first(sealing_bytes); }

Bytes CompressionLane::room_to_download() const {
  return buffer.bytes().first(sealing_bytes + SlabCompressor::lead_bytes);
}

Bytes CompressionLane::room_to_compress(std::uint64_t data_bytes) const {
  return buffer.bytes().subspan(sealing_bytes, SlabCompressor::lead_bytes + data_bytes);
}

Bytes CompressionLane::room_to_read() const { return room_to_compress(slab_bytes).last(slab_bytes); }

void CompressionLanes::plan(const Workload& workload) {
  workload_ = workload;
  if (spec_.engine.backend == Backend::cpu || spec_.compression.level != 0) gpu_ = Gpu::unwanted;
}

unsigned CompressionLanes::affordable_lanes() const {
  const std::uint64_t largest = workload_.bytes == unbounded ? done_bytes() : workload_.largest_bytes;
  const bool has_cuda = gpu_ == Gpu::starting || gpu_ == Gpu::ready;
  const std::uint64_t taken = index_memory_bytes(largest) + (has_cuda ? cuda_memory_bytes : 0);
  // To take over a stopped job's frame, a lane reads it and expands it.
  const std::uint64_t each = widened({0, lane_buffer_bytes}, huge_page_bytes).end +
                             FrameCompressor::memory_bytes(spec_.compression.level_of_cores()) +
                             (workload_.resumes ? 2 * largest_frame_bytes + 2 * mib : 0);
  return narrow<unsigned>(
      std::max<std::uint64_t>((memory_budget_bytes - std::min(memory_budget_bytes, taken)) / each, 1));
}

// A lane waits for the slabs before its own, and for the storage. So there are a few more lanes than cores.
unsigned CompressionLanes::cpu_lanes() const {
  const LaneSettings& asked = spec_.engine.lanes;
  const unsigned cores = team_.communicator().cores();
  if (!asked.overlap) return 1;
  return asked.threads != 0 ? asked.threads : std::min(cores + (cores + 3) / 4, affordable_lanes());
}

unsigned CompressionLanes::gpu_lanes() const {
  const LaneSettings& asked = spec_.engine.lanes;
  if (!asked.overlap) return 1;
  if (asked.streams != 0) return asked.streams;
  return std::min(std::clamp(team_.communicator().cores() + 4, 5U, 12U), affordable_lanes());
}

LaneReport CompressionLanes::report() const {
  const std::lock_guard lock(mutex_);
  return {.device = gpu_bytes_ != 0 ? engine_->device() : "cpu",
          .gpu_failure = lanes_on_gpu_ == 0 ? gpu_failure_ : "",
          .tuning = {slab_units, cpu_lanes(), lanes_on_gpu_, cpu_lanes()},
          .fragment_bytes = slab_bytes,
          .has_used_gpu = gpu_bytes_ != 0,
          .has_used_cores = cpu_bytes_ != 0,
          .taken_over_bytes = taken_over_bytes_};
}

// A GPU that fails while it is set up has touched none of the data, so the cores can go on without it.
void CompressionLanes::note_failure() {
  const std::lock_guard lock(mutex_);
  gpu_failure_ = as_error(std::current_exception()).what();
}

void CompressionLanes::start_gpu() {
  const std::optional<ChosenGpu> chosen = choose_gpu(gpus_, team_, requires_gpu());
  if (!chosen) return;
  try {
    gpus_.check_can_compress();
    const std::uint64_t slabs_for_each_lane = divide_up(workload_.bytes / slab_bytes + 1, gpu_lanes());
    batch_ = {.device = chosen->device,
              .slabs = std::min(batch_slabs_for(team_.communicator().cores()), slabs_for_each_lane),
              .frame_bytes = gpu_frame_bytes};
    const GpuSettings settings{.device = batch_.device,
                               .kernel = spec_.engine.kernel,
                               .streams = gpu_lanes(),
                               .max_task_bytes = known_answer_bytes,
                               .max_resident_bytes = most_sealed_bytes(batch_)};
    engine_ = checked_against_openssl(gpus_.make_engine(settings, team_.trace()));
  } catch (const std::exception&) {
    note_failure();
  }
}

// Where the cores keep up with the storage or the pipe, a GPU would only make the output larger.
bool CompressionLanes::gpu_would_pay() {
  const unsigned cores = team_.communicator().cores();
  const std::uint64_t done = done_bytes();
  // A pipe is likely to have as much again as it has given.
  const std::uint64_t left =
      workload_.bytes == unbounded ? done : workload_.bytes - std::min(workload_.bytes, done);
  if (left < fewest_bytes_for_each_core * cores) return false;

  const std::lock_guard lock(mutex_);
  const Look now{now_ns(), team_.trace().lane_seconds()[static_cast<std::size_t>(Phase::compress)]};
  if (last_look_.ns == 0) last_look_ = now;
  const double seconds = to_seconds(now.ns - last_look_.ns);
  if (seconds < shortest_look_seconds) return false;
  const double compressing_lanes =
      (now.compressing_seconds - std::exchange(last_look_, now).compressing_seconds) / seconds;
  return compressing_lanes >= busy_share * std::min(cores, cpu_lanes());
}

void CompressionLanes::start_gpu_if_it_pays() {
  Gpu expected = Gpu::not_yet;
  if (gpu_ != expected || !(requires_gpu() || gpu_would_pay()) ||
      !gpu_.compare_exchange_strong(expected, Gpu::starting))
    return;
  const auto start = [this] {
    try {
      start_gpu();
    } catch (const std::exception&) {
      if (requires_gpu()) throw;
      note_failure();
    }
    gpu_ = engine_ ? Gpu::ready : Gpu::unwanted;
  };
  if (starts_in_the_background()) {
    starting_ = std::async(std::launch::async, start);
  } else {
    start();
  }
}

// Starting CUDA is work for a core. Where there is only one, it does best to finish that first.
bool CompressionLanes::starts_in_the_background() const {
  return !requires_gpu() && team_.communicator().cores() > 1 && spec_.engine.lanes.overlap;
}

void CompressionLanes::give_gpu_to(CompressionLane& lane) try {
  std::unique_ptr<BatchCompressor> gpu = gpus_.make_compressor(batch_, *engine_, team_.trace());
  lane.buffer = engine_->allocate(lane_buffer_bytes);
  lane.gpu = std::move(gpu);
  lane.batch_slabs = batch_.slabs;
  ++lanes_on_gpu_;
} catch (const std::exception&) {
  gpu_is_full_ = true;
  note_failure();
}

// Null if this lane should rest for now.
CompressionLane* CompressionLanes::lane_if_it_works(unsigned number) {
  std::unique_ptr<CompressionLane>& lane = lanes_[number];
  const auto make_lane = [&] {
    if (!lane) lane = std::make_unique<CompressionLane>(spec_.compression.level_of_cores());
    return lane.get();
  };
  start_gpu_if_it_pays();
  if (gpu_ == Gpu::starting && !starts_in_the_background()) return nullptr;
  if (gpu_ == Gpu::ready && number < gpu_lanes() && !gpu_is_full_ && !make_lane()->gpu) give_gpu_to(*lane);
  if (lane && lane->gpu) return lane.get();

  // Cores that the GPU's lanes do not need go on compressing beside it.
  const bool helps = !requires_gpu() && number < team_.communicator().cores();
  const bool has_gpu = gpu_ == Gpu::ready && (lanes_on_gpu_ != 0 || !gpu_is_full_);
  if (number < cpu_lanes() && (helps || !has_gpu || expects_no_gain_)) return make_lane();
  lane.reset();
  return nullptr;
}

void CompressionLanes::run(const std::function<bool(CompressionLane&)>& step, std::uint64_t until_ns) {
  if (lanes_.empty()) {
    lanes_on_gpu_ = 0;
    lanes_.resize(std::max(cpu_lanes(), gpu_ == Gpu::unwanted ? 0 : gpu_lanes()));
  }
  std::atomic<bool> is_over = false;
  in_parallel(team_, narrow<unsigned>(lanes_.size()), [&](unsigned number) {
    while (!is_over && !team_.halted() && !team_.stopping()) {
      CompressionLane* const lane = lane_if_it_works(number);
      if (lane == nullptr) std::this_thread::sleep_for(std::chrono::milliseconds(5));
      if (lane != nullptr && (!step(*lane) || now_ns() >= until_ns)) is_over = true;
    }
  });
}

void CompressionLanes::note(const std::vector<Slab>& slabs, bool on_gpu) {
  if (slabs.front().is_last()) return;
  std::uint64_t compressed_bytes = 0;
  for (const Slab& slab : slabs) compressed_bytes += slab.frames_end();
  (on_gpu ? gpu_bytes_ : cpu_bytes_) += slabs.size() * slab_bytes;
  expects_no_gain_ = !has_shrunk(slabs.size() * slab_bytes, compressed_bytes);
}

}  // namespace aes_cluster
