#include "fake_gpu.hpp"

#include <stdexcept>

#include "engine/cpu_engine.hpp"

namespace aes_cluster {
namespace {

RangeSet compute(FakeGpu& gpu, const Task& task, ConstBytes input, Bytes output) {
  if (input.size() != task.input_bytes || output.size() != task.output_bytes()) {
    throw std::logic_error("the buffers do not suit the task");
  }
  if (task.fragment == no_fragment) return run_on_cpu(task, input, output);  // the known-answer tests
  if (gpu.fault == FakeGpu::Fault::writes_nothing && gpu.runs++ > 0) return {};
  RangeSet damaged = run_on_cpu(task, input, output);
  if (gpu.fault == FakeGpu::Fault::flips_last_bit && task.last) output.back() ^= 1;
  if (gpu.fault == FakeGpu::Fault::refuses_a_chunk && task.cipher.mode == Mode::open) damaged.add({0, 1});
  return damaged;
}

// Writes nothing until it is collected, as a GPU might.
class Deferred final : public Pending {
 public:
  Deferred(FakeGpu& gpu, unsigned& in_flight, Submission submission)
      : gpu_(gpu), in_flight_(in_flight), submission_(std::move(submission)) {}

  RangeSet collect() override {
    --in_flight_;
    return compute(gpu_, submission_.task, submission_.input.host_bytes(), submission_.output.host_bytes());
  }

 private:
  FakeGpu& gpu_;
  unsigned& in_flight_;
  Submission submission_;
};

class FakeEngine final : public Engine {
 public:
  FakeEngine(FakeGpu& gpu, GpuSettings settings) : gpu_(gpu), settings_(std::move(settings)) {}

  HostBuffer allocate(std::size_t size) override { return HostBuffer::pageable(size); }

  std::unique_ptr<Pending> submit(const Submission& submission) override {
    if (in_flight_ == settings_.streams) throw std::logic_error("a real engine would wait for ever");
    if (std::max(submission.input.bytes.size(), submission.output.bytes.size()) > settings_.max_task_bytes)
      throw std::logic_error("too large");
    if (!FakeGpus(gpu_).kernel_serves(0, settings_.kernel, submission.task.cipher.mode))
      throw std::logic_error("not this kernel's mode");
    gpu_.most_in_flight = std::max(gpu_.most_in_flight, ++in_flight_);
    return std::make_unique<Deferred>(gpu_, in_flight_, submission);
  }

  [[nodiscard]] std::string device() const override { return "fake"; }

 private:
  FakeGpu& gpu_;
  GpuSettings settings_;
  unsigned in_flight_ = 0;
};

}  // namespace

GpuList FakeGpus::list() const {
  if (!gpu_.present) return {{}, "no driver"};
  return {{{.name = "fake", .memory_bytes = gpu_.memory_bytes}}, ""};
}

std::vector<KernelInfo> FakeGpus::list_kernels() const {
  return {{"full", "", {Mode::seal, Mode::open, Mode::ctr}},
          {"plain", "", {Mode::ctr}},
          {"huge", "", {Mode::ctr}},
          {"paper",
           "",
           {Mode::ctr, Mode::aes_ecb_encrypt, Mode::aes_ecb_decrypt},
           Design{Mode::aes_ecb_encrypt,
                  256,
                  {2, HostMemory::pageable, StreamOrder::serial},
                  {16, Memory::constant, 8, 48},
                  2}},
          {"fish",
           "",
           {Mode::blowfish_encrypt, Mode::blowfish_decrypt},
           Design{Mode::blowfish_encrypt, 512, {}, {4, Memory::shared, 0, 9}, 2}}};
}

std::unique_ptr<Engine> FakeGpus::make_engine(const GpuSettings& settings, Trace& /*trace*/) const {
  gpu_.last_engine = settings;
  return std::make_unique<FakeEngine>(gpu_, settings);
}

bool FakeGpus::kernel_serves(int /*device*/, const std::string& kernel, Mode mode) const {
  for (const KernelInfo& known : list_kernels()) {
    if (known.name == kernel) return kernel != "huge" && known.does(mode);
  }
  return true;
}

// "paper" beats the rest only on small inputs, and only with 64 threads.
KernelTiming FakeGpus::time_kernel(int device, const std::string& kernel, const Task& task, ConstBytes input,
                                   Bytes output, unsigned repeats, LaunchShape shape) const {
  if (!kernel_serves(device, kernel, task.cipher.mode)) throw std::logic_error("not this kernel's mode");
  const double paper_seconds = shape.block_threads == 64 && task.input_bytes < mib ? 2 : 8;
  return {kernel == "auto" ? "full" : kernel, RepeatSeconds(repeats, kernel == "paper" ? paper_seconds : 4),
          compute(gpu_, task, input, output), shape.multiprocessors == 0 ? 100 : shape.multiprocessors + 1};
}

void FakeGpus::count_warp_cycles(int /*device*/, const std::vector<std::string>& kernels, unsigned /*keys*/,
                                 unsigned inputs, const std::function<void(const WarpCycles&)>& take) const {
  for (const std::string& kernel : kernels) {
    WarpCycles samples{kernel, "AES", {}, {}};
    for (unsigned i = 0; i < inputs; ++i) {
      samples.is_random.push_back(i % 2);
      samples.cycles.push_back(100 + i / 2 % 2 + (kernel == "paper" ? i % 2 : 0));
    }
    if (kernel != "huge") take(samples);
  }
}

GpuCeilings FakeGpus::measure_ceilings(int /*device*/, std::size_t /*bytes*/, unsigned repeats) const {
  return {RepeatSeconds(repeats, 1), RepeatSeconds(repeats, 20), RepeatSeconds(repeats, 30),
          RepeatSeconds(repeats, 40)};
}

}  // namespace aes_cluster
