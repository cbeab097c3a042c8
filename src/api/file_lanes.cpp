#include "api/file_lanes.hpp"

#include <atomic>
#include <thread>

#include "cuda/gpu.hpp"
#include "engine/checked_engine.hpp"
#include "engine/cpu_engine.hpp"

namespace aes_cluster {
namespace {

// Asking may cost a Python caller its interpreter's lock.
constexpr std::uint64_t ask_every_ns = 20'000'000;
// CUDA's driver takes some 60 microseconds for each fragment, one at a time, so small ones cannot fill PCIe.
// With its tags this one just fits 6 MiB, and CUDA allocates in steps of 2 MiB.
constexpr std::uint64_t gpu_fragment_bytes = 6 * mib - chunk_bytes;
constexpr std::uint64_t smallest_fragment_chunks = mib / chunk_bytes;

// The first lane runs on the caller's thread, and asks there whether to stop.
class CallSupervisor final : public Supervisor {
 public:
  void begin(const ShouldStop& should_stop) {
    should_stop_ = &should_stop;
    caller_ = std::this_thread::get_id();
    ask_at_ns_ = now_ns() + ask_every_ns;
    halted_ = stopping_ = false;
  }
  void halt() override { halted_ = true; }
  [[nodiscard]] bool halted() const override { return halted_; }
  [[nodiscard]] bool stopping() const override {
    if (!stopping_ && *should_stop_ && std::this_thread::get_id() == caller_ && now_ns() >= ask_at_ns_) {
      stopping_ = (*should_stop_)();
      ask_at_ns_ = now_ns() + ask_every_ns;
    }
    return stopping_;
  }
  [[nodiscard]] bool has_stopped() const { return stopping_; }
  void add_progress(std::uint64_t /*bytes*/) override {}

 private:
  const ShouldStop* should_stop_ = nullptr;
  std::thread::id caller_;
  mutable std::uint64_t ask_at_ns_ = 0;
  std::atomic<bool> halted_ = false;
  mutable std::atomic<bool> stopping_ = false;
};

struct LaneShape {
  int device;
  unsigned lanes;
  std::uint64_t fragment_units;
  bool takes_loans;

  bool operator==(const LaneShape&) const = default;
};

// It does not depend on the size of the call, so that one pipeline serves them all.
LaneShape shape_for(const LaneRequest& request) {
  const int device = request.device;
  const Forecast& forecast = request.forecast;
  const unsigned cores = cores_for_a_call();
  if (request.plan.expands) {  // the cores do that, so a GPU only gets copies
    const Tuning tuning = tune({}, Mode::open, unbounded, {.cores = cores, .expands = true});
    return {device, tuning.lanes, tuning.fragment_units, false};
  }
  const bool has_gpu = device != on_the_cpu;
  const bool in_place = forecast.in_place && (!has_gpu || pinning_pays(forecast, cores));
  LaneSettings asked;
  if (has_gpu && !in_place && !forecast.direct_io) asked.fragment_bytes = gpu_fragment_bytes;
  const Tuning tuning =
      tune(asked, Mode::seal, unbounded,
           {.cores = cores, .own_gpu = has_gpu, .direct_io = forecast.direct_io, .in_place = in_place});
  return {device, tuning.lanes, tuning.fragment_units, in_place};
}

}  // namespace

class FileLanes::Kept {
 public:
  explicit Kept(const LaneShape& given) : shape(given) {}
  Kept(const Kept&) = delete;
  Kept& operator=(const Kept&) = delete;
  ~Kept() {
    const auto release = [&] {
      pipeline.reset();
      scratches.clear();
    };
    try {
      shape.device == on_the_cpu ? release() : on_gpu(shape.device, release);
    } catch (const std::exception&) {
      return;  // the GPU has failed, and the members go without it
    }
  }

  void start() {
    engine = shape.device == on_the_cpu ? make_cpu_engine() : start_gpu();
    pipeline.emplace(supervisor, Mode::seal,
                     std::vector{Crew{engine.get(), shape.lanes, shape.fragment_units, shape.takes_loans}});
  }

  LaneShape shape;
  CallSupervisor supervisor;
  std::unique_ptr<Engine> engine;
  std::vector<std::unique_ptr<GpuScratch>> scratches;
  std::optional<Pipeline> pipeline;

 private:
  std::unique_ptr<Engine> start_gpu() {
    const std::uint64_t bytes = task_buffer_bytes(Mode::seal, shape.fragment_units);
    on_gpu(shape.device, [&] {
      for (unsigned lane = 0; lane < shape.lanes; ++lane) scratches.push_back(make_gpu_scratch(bytes));
    });
    const GpuSettings settings{
        .device = shape.device, .streams = shape.lanes, .max_task_bytes = bytes, .restores_context = true};
    return checked_against_openssl(make_gpu_engine(settings, nullptr));
  }
};

namespace {

// At most one for each device. They are never destroyed at exit, when CUDA may have ended already.
struct IdleLanes {
  std::mutex mutex;
  std::map<int, std::unique_ptr<FileLanes::Kept>> by_device;

  // Returns the one that was there, so that it is destroyed outside the lock.
  std::unique_ptr<FileLanes::Kept> exchange(int device, std::unique_ptr<FileLanes::Kept> kept) {
    const std::lock_guard lock(mutex);
    return std::exchange(by_device[device], std::move(kept));
  }
};

IdleLanes& idle_lanes() {
  static IdleLanes& idle = *new IdleLanes();
  return idle;
}

std::unique_ptr<FileLanes::Kept> take_lanes(const LaneRequest& request) {
  std::unique_ptr<FileLanes::Kept> kept = idle_lanes().exchange(request.device, nullptr);
  const LaneShape shape = shape_for(request);
  if (kept && kept->shape == shape) return kept;
  kept.reset();
  kept = std::make_unique<FileLanes::Kept>(shape);
  naming(request.subject, [&] { kept->start(); });
  return kept;
}

}  // namespace

unsigned cores_for_a_call() {
  constexpr unsigned most_cores = 16;
  return std::min(usable_cores(), most_cores);
}

FileLanes::FileLanes(const LaneRequest& request)
    : request_(request),
      kept_(take_lanes(request)),
      schedule_(request.chunks, unbounded, request.plan.grain_units()) {}

// A GPU that has failed is not kept, so the next call tests it again.
FileLanes::~FileLanes() {
  try {
    if (!is_sound_) return;
    kept_->engine->forget_keys();
    idle_lanes().exchange(request_.device, std::move(kept_));
  } catch (const std::exception&) {
    return;  // destroying the engine wipes its keys too
  }
}

std::optional<Located<Bytes>> FileLanes::scratch(unsigned lane) const {
  if (kept_->scratches.empty() || request_.plan.expands) return std::nullopt;
  return kept_->scratches[lane]->bytes();
}

void FileLanes::copy(unsigned lane, std::span<const GpuScratch::Copy> copies) const {
  if (!kept_->scratches.empty()) return kept_->scratches[lane]->copy(copies);
  for (const GpuScratch::Copy& each : copies)
    std::ranges::copy(each.from, static_cast<std::uint8_t*>(each.to));
}

std::uint64_t FileLanes::fragment_chunks() const {
  if (request_.plan.expands) return kept_->shape.fragment_units;  // a frame
  const std::uint64_t share = request_.in_order ? 1 : divide_up(request_.chunks.size(), kept_->shape.lanes);
  return std::min(std::max(share, smallest_fragment_chunks), kept_->shape.fragment_units);
}

void FileLanes::run(Source& source, Sink& sink) {
  kept_->supervisor.begin(request_.should_stop);
  const std::uint64_t fragments =
      request_.in_order ? 1 : divide_up(request_.chunks.size(), fragment_chunks());
  is_sound_ = false;
  kept_->pipeline->run(
      {.source = source,
       .sink = sink,
       .subject = request_.subject,
       .goes_on = [](std::uint64_t /*bytes*/) { return true; },
       .most_lanes = narrow<unsigned>(std::clamp<std::uint64_t>(fragments, 1, kept_->shape.lanes))});
  is_sound_ = true;
  if (kept_->supervisor.has_stopped()) throw stopped_by_caller(request_.subject);
}

void wait_for_stream(const std::set<int>& gpus, CallerStream stream, const ShouldStop& should_stop,
                     const std::string& subject) {
  CallSupervisor supervisor;
  supervisor.begin(should_stop);
  for (const int gpu : gpus) {
    on_gpu(gpu, [&] {
      while (!is_idle(stream) && !supervisor.stopping())
        std::this_thread::sleep_for(std::chrono::microseconds(50));
    });
  }
  if (supervisor.has_stopped()) throw stopped_by_caller(subject);
}

Error stopped_by_caller(std::string_view subject) {
  return {ErrorKind::stopped, subject, "stopped by the caller", ""};
}

void release_idle_lanes() {
  std::map<int, std::unique_ptr<FileLanes::Kept>> released;
  const std::lock_guard lock(idle_lanes().mutex);
  released.swap(idle_lanes().by_device);
}

}  // namespace aes_cluster
