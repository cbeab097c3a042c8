#include <fmt/core.h>

#include <condition_variable>
#include <deque>

#include "core/error.hpp"
#include "cuda/driver.hpp"
#include "cuda/slot.hpp"

namespace aes_cluster {
namespace {

// Lends out an engine's slots, one to each task in flight.
class SlotPool {
 public:
  struct Return {
    SlotPool* pool;
    void operator()(Slot* slot) const { pool->give_back(slot); }
  };
  using Lease = std::unique_ptr<Slot, Return>;

  SlotPool(const GpuSettings& settings, const GpuInfo& gpu) {
    for (unsigned i = 0; i < settings.streams; ++i)
      free_.push_back(&slots_.emplace_back(uploader_, settings, gpu, narrow<std::int32_t>(i)));
  }

  Lease lease() {
    std::unique_lock lock(mutex_);
    freed_.wait(lock, [&] { return !free_.empty(); });
    Lease slot(free_.back(), {this});
    free_.pop_back();
    return slot;
  }

  void forget_keys() {
    for (Slot& slot : slots_) slot.forget_keys();
  }

 private:
  void give_back(Slot* slot) {
    const std::lock_guard lock(mutex_);
    free_.push_back(slot);
    freed_.notify_one();
  }

  Uploader uploader_;
  std::deque<Slot> slots_;
  std::vector<Slot*> free_;
  std::mutex mutex_;
  std::condition_variable freed_;
};

GpuScope enter_gpu(const GpuSettings& settings) { return {settings.device, settings.restores_context}; }

// For destructors: `clean_up` runs with the engine's GPU current, or without it if the GPU has failed.
template <class CleanUp>
void clean_up_on_gpu(const GpuSettings& settings, const CleanUp& clean_up) noexcept {
  try {
    const GpuScope scope = enter_gpu(settings);
    clean_up();
  } catch (const std::exception&) {
    clean_up();
  }
}

class GpuPending final : public Pending {
 public:
  GpuPending(SlotPool::Lease slot, const GpuSettings& settings, Trace* trace)
      : running_(std::move(slot)), settings_(settings), trace_(trace) {}
  GpuPending(const GpuPending&) = delete;
  GpuPending& operator=(const GpuPending&) = delete;
  ~GpuPending() override {
    if (running_) clean_up_on_gpu(settings_, [&] { running_->abandon(); });
  }

  Slot& slot() { return *running_; }

  RangeSet collect() override {
    if (!running_) throw std::logic_error("a task was collected twice");
    const GpuScope scope = enter_gpu(settings_);
    // The slot goes back to the pool even if `finish` throws, so that no other thread waits for it for ever.
    SlotPool::Lease slot = std::move(running_);
    RangeSet damaged = slot->finish(trace_);
    if (slot->sample()) holding_sample_ = std::move(slot);
    return damaged;
  }

  [[nodiscard]] Sample sample() const override {
    if (!holding_sample_) throw std::logic_error("this task has no sample");
    return holding_sample_->sample().value();
  }

 private:
  SlotPool::Lease running_;         // until the task is collected
  SlotPool::Lease holding_sample_;  // the same slot afterwards, if the task asked for a sample
  const GpuSettings& settings_;
  Trace* trace_;
};

class GpuEngine final : public Engine {
 public:
  GpuEngine(GpuSettings settings, Trace* trace)
      : settings_(std::move(settings)),
        gpu_(describe_gpu(settings_.device)),
        trace_(trace),
        slots_(std::make_unique<SlotPool>(settings_, gpu_)) {}
  GpuEngine(const GpuEngine&) = delete;
  GpuEngine& operator=(const GpuEngine&) = delete;

  ~GpuEngine() override {
    if (int unused = 0; cudaGetDevice(&unused) == cudaErrorCudartUnloading) {
      // The process is exiting and CUDA has shut down first. The slots' pinned memory may be unmapped by now,
      // so wiping it could crash.
      [[maybe_unused]] const SlotPool* const abandoned = slots_.release();
      return;
    }
    // The slots wipe their keys. The copies on the host are wiped even if the GPU has failed.
    clean_up_on_gpu(settings_, [&] { slots_.reset(); });
  }

  HostBuffer allocate(std::size_t size) override {
    if (settings_.host_memory == HostMemory::pageable) return HostBuffer::pageable(size);
    const GpuScope scope = enter_gpu(settings_);
    const auto pinned = std::make_shared<std::optional<HostBuffer>>(allocate_pinned(size));
    return {(*pinned)->bytes(), release_on_gpu(pinned)};
  }

  [[nodiscard]] Pinner pinner() override {
    return [this](ConstBytes pages) {
      const GpuScope scope = enter_gpu(settings_);
      Pin pin = pin_for_reading(pages);
      if (!pin) return pin;
      const void* const address = pin.get();
      return Pin(address, release_on_gpu(std::make_shared<Pin>(std::move(pin))));
    };
  }

  std::unique_ptr<Pending> submit(const Submission& submission) override {
    check_fit(submission);
    const Kernel& kernel = kernel_for(submission);
    const GpuScope scope = enter_gpu(settings_);
    auto pending = std::make_unique<GpuPending>(slots_->lease(), settings_, trace_);
    std::unique_lock turn(serial_turn_, std::defer_lock);
    if (settings_.stream_order == StreamOrder::serial) turn.lock();
    pending->slot().start(kernel, submission);
    if (turn) pending->slot().wait();
    return pending;
  }

  void forget_keys() override {
    const GpuScope scope = enter_gpu(settings_);
    slots_->forget_keys();
  }

  [[nodiscard]] std::string device() const override { return gpu_.name; }

  [[nodiscard]] std::uint64_t most_plaintext_bytes(const Submission& submission) const override {
    return most_plaintext_in(most_buffer_bytes(submission));
  }

  // "auto" has one kernel for small tasks and one for large ones, so the two extremes reach both.
  [[nodiscard]] std::vector<std::uint64_t> kernel_task_sizes() const override {
    if (settings_.max_resident_bytes <= settings_.max_task_bytes) return {settings_.max_task_bytes};
    return {settings_.max_task_bytes, settings_.max_resident_bytes};
  }

  void copy(Located<ConstBytes> from, Located<Bytes> to, std::optional<CallerStream> stream) override {
    const GpuScope scope = enter_gpu(settings_);
    cudaStream_t on = stream ? cuda_stream_of(*stream) : cudaStreamPerThread;
    copy_async(to.bytes.data(), from.bytes.data(), from.bytes.size(), on);
    wait_for(on);
  }

 private:
  // A deleter for pinned memory. Unpinning it on a thread that has no GPU would start GPU 0.
  template <class Pinned>
  [[nodiscard]] std::function<void(const void*)> release_on_gpu(std::shared_ptr<Pinned> pinned) const {
    return [this, pinned](const void* /*address*/) { clean_up_on_gpu(settings_, [&] { pinned->reset(); }); };
  }

  // The largest input or output that a task on these buffers may have.
  [[nodiscard]] std::uint64_t most_buffer_bytes(const Submission& submission) const {
    const bool resident = !stages_input(submission, settings_) && !stages_output(submission, settings_);
    return std::max(settings_.max_task_bytes, resident ? settings_.max_resident_bytes : 0);
  }

  void check_fit(const Submission& submission) const {
    const auto check = [&](std::uint64_t bytes, std::uint64_t buffer_bytes) {
      const std::uint64_t room = std::min(buffer_bytes, most_buffer_bytes(submission));
      if (bytes > room)
        throw std::length_error(fmt::format("a task of {} bytes has room for {}", bytes, room));
    };
    check(submission.task.input_bytes, submission.input.bytes.size());
    check(submission.task.output_bytes(), submission.output.bytes.size());
  }

  // Every task that fits the staging buffers gets the same kernel, however short it is. So a job runs one
  // kernel throughout, and that is the one that its known-answer tests have run.
  [[nodiscard]] const Kernel& kernel_for(const Submission& submission) const {
    const std::uint64_t bytes =
        std::max({settings_.max_task_bytes, submission.task.input_bytes, submission.kernel_task_bytes});
    return choose_kernel(settings_.kernel, gpu_, {submission.task.cipher.mode, bytes, settings_.second_pass});
  }

  GpuSettings settings_;
  GpuInfo gpu_;
  Trace* trace_;
  std::unique_ptr<SlotPool> slots_;
  std::mutex serial_turn_;  // under StreamOrder::serial, held by the one task that is on the GPU
};

}  // namespace

std::unique_ptr<Engine> make_gpu_engine(const GpuSettings& settings, Trace* trace) {
  if (settings.kernel != automatic_kernel) find_kernel(settings.kernel);
  if (settings.streams == 0)
    throw Error(ExitCode::usage, "the GPU needs a stream", "set --streams to 1 or more");
  const GpuScope scope = enter_gpu(settings);
  return std::make_unique<GpuEngine>(settings, trace);
}

}  // namespace aes_cluster
