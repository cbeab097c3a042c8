#include "fake_gpu.hpp"

#include <stdexcept>

#include "cuda/gpu.hpp"
#include "cuda/measure.hpp"
#include "engine/cpu_engine.hpp"

namespace aes_cluster {

FakeGpu fake_gpu;

namespace {

RangeSet compute(const Task& task, ConstBytes input, Bytes output) {
  if (input.size() != task.input_bytes || output.size() != task.output_bytes()) {
    throw std::logic_error("the buffers do not suit the task");
  }
  if (task.fragment == no_fragment) return run_on_cpu(task, input, output);  // the known-answer tests
  if (fake_gpu.fault == FakeGpu::Fault::writes_nothing && fake_gpu.runs++ > 0) return {};
  RangeSet damaged = run_on_cpu(task, input, output);
  if (fake_gpu.fault == FakeGpu::Fault::flips_last_bit && task.last) output.back() ^= 1;
  if (fake_gpu.fault == FakeGpu::Fault::refuses_a_chunk && task.cipher.mode == Mode::open)
    damaged.add({0, 1});
  return damaged;
}

// Writes nothing until it is collected, as a GPU might.
class Deferred final : public Pending {
 public:
  Deferred(unsigned& in_flight, Task task, ConstBytes input, Bytes output)
      : in_flight_(in_flight), task_(std::move(task)), input_(input), output_(output) {}

  RangeSet collect() override {
    --in_flight_;
    return compute(task_, input_, output_);
  }

 private:
  unsigned& in_flight_;
  Task task_;
  ConstBytes input_;
  Bytes output_;
};

class FakeEngine final : public Engine {
 public:
  explicit FakeEngine(GpuSettings settings) : settings_(std::move(settings)) {}

  HostBuffer allocate(std::size_t size) override { return HostBuffer::pageable(size); }

  std::unique_ptr<Pending> submit(const Task& task, ConstBytes input, Bytes output) override {
    if (in_flight_ == settings_.streams) throw std::logic_error("a real engine would wait for ever");
    if (std::max(input.size(), output.size()) > settings_.max_task_bytes) throw std::logic_error("too large");
    if (!kernel_serves(0, settings_.kernel, task.cipher.mode))
      throw std::logic_error("not this kernel's mode");
    fake_gpu.most_in_flight = std::max(fake_gpu.most_in_flight, ++in_flight_);
    return std::make_unique<Deferred>(in_flight_, task, input, output);
  }

  [[nodiscard]] std::string device() const override { return "fake"; }

 private:
  GpuSettings settings_;
  unsigned in_flight_ = 0;
};

}  // namespace

GpuList list_gpus() {
  if (!fake_gpu.present) return {{}, "no driver"};
  return {{{.name = "fake", .memory_bytes = fake_gpu.memory_bytes}}, ""};
}

std::string cuda_version() { return "0.0"; }

std::vector<KernelInfo> list_kernels() {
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

std::unique_ptr<Engine> make_gpu_engine(const GpuSettings& settings, Trace& /*trace*/) {
  fake_gpu.last_engine = settings;
  return std::make_unique<FakeEngine>(settings);
}

bool kernel_serves(int /*device*/, const std::string& kernel, Mode mode) {
  for (const KernelInfo& known : list_kernels()) {
    if (known.name == kernel) return kernel != "huge" && known.does(mode);
  }
  return true;
}

// "paper" beats the rest only on small inputs, and only with 64 threads.
KernelTiming time_kernel(int device, const std::string& kernel, const Task& task, ConstBytes input,
                         Bytes output, unsigned repeats, LaunchShape shape) {
  if (!kernel_serves(device, kernel, task.cipher.mode)) throw std::logic_error("not this kernel's mode");
  const double paper_seconds = shape.block_threads == 64 && task.input_bytes < mib ? 2 : 8;
  return {kernel == "auto" ? "full" : kernel, RepeatSeconds(repeats, kernel == "paper" ? paper_seconds : 4),
          compute(task, input, output), shape.multiprocessors == 0 ? 100 : shape.multiprocessors + 1};
}

void count_warp_cycles(int /*device*/, const std::vector<std::string>& kernels, unsigned /*keys*/,
                       unsigned inputs, const std::function<void(const WarpCycles&)>& take) {
  for (const std::string& kernel : kernels) {
    WarpCycles samples{kernel, "AES", {}, {}};
    for (unsigned i = 0; i < inputs; ++i) {
      samples.is_random.push_back(i % 2);
      samples.cycles.push_back(100 + i / 2 % 2 + (kernel == "paper" ? i % 2 : 0));
    }
    if (kernel != "huge") take(samples);
  }
}

GpuCeilings measure_ceilings(int /*device*/, std::size_t /*bytes*/, unsigned repeats) {
  return {RepeatSeconds(repeats, 1), RepeatSeconds(repeats, 20), RepeatSeconds(repeats, 30),
          RepeatSeconds(repeats, 40)};
}

}  // namespace aes_cluster
