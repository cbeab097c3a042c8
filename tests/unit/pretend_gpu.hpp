#pragma once

#include <atomic>
#include <functional>

#include "cuda/gpu.hpp"
#include "engine/cpu_engine.hpp"
#include "pretend_compressor.hpp"

namespace aes_cluster {

// May change a task's output, and the chunks that are said to be damaged.
using Sabotage = std::function<void(const Task& task, ConstBytes input, Bytes output, RangeSet& damaged)>;

// One GPU, which is really OpenSSL followed by `sabotage`.
class PretendGpus final : public Gpus {
 public:
  [[nodiscard]] GpuList list() const override {
    ++looks;
    if (driver_fails) return {{}, "the driver is too old", true};
    return present ? GpuList{{GpuInfo{.name = "pretend GPU"}}, ""} : GpuList{{}, "there is none"};
  }
  [[nodiscard]] std::unique_ptr<Engine> make_engine(const GpuSettings& /*settings*/,
                                                    Trace& /*trace*/) const override {
    if (busy) throw Error(ExitCode::failure, "GPU: cannot start: it is busy");
    return std::make_unique<PretendEngine>(*this);
  }

  void check_can_compress() const override {
    if (!has_nvcomp) throw Error(ExitCode::failure, "cannot load nvCOMP");
  }
  [[nodiscard]] std::unique_ptr<BatchCompressor> make_compressor(const BatchSettings& settings,
                                                                 Engine& engine,
                                                                 Trace& /*trace*/) const override {
    if (compressors_++ >= room_for_compressors) throw Error(ExitCode::failure, "GPU: out of memory");
    return std::make_unique<PretendCompressor>(settings, engine, [this](Range slabs) {
      if (check_frames) check_frames(slabs);
      compressed_slabs += slabs.size();
    });
  }

  Sabotage sabotage;
  std::function<void(Range slabs)> check_frames;
  bool has_nvcomp = true;
  std::uint64_t room_for_compressors = unbounded;
  bool present = true;
  bool driver_fails = false;
  bool busy = false;
  bool can_pin = true;
  std::uint64_t most_buffer_bytes = unbounded;
  mutable std::atomic<unsigned> looks = 0;  // on a real node, each would load the driver
  mutable std::atomic<unsigned> tasks = 0;  // of a job's data
  mutable std::atomic<unsigned> lent_tasks = 0;

  mutable std::atomic<std::uint64_t> compressed_slabs = 0;

 private:
  mutable std::atomic<std::uint64_t> compressors_ = 0;

  class PretendEngine final : public Engine {
   public:
    explicit PretendEngine(const PretendGpus& gpus) : gpus_(gpus) {}
    HostBuffer allocate(std::size_t size) override {
      if (size > gpus_.most_buffer_bytes) throw std::bad_alloc();
      return HostBuffer::pageable(size);
    }
    [[nodiscard]] Pinner pinner() override {
      return [this](ConstBytes /*pages*/) { return gpus_.can_pin ? std::make_shared<int>() : nullptr; };
    }
    std::unique_ptr<Pending> submit(const Submission& submission) override {
      const Task& task = submission.task;
      const ConstBytes lent = submission.input.host_bytes();
      const std::vector<std::uint8_t> input(lent.begin(), lent.end());
      std::vector<std::uint8_t> output(task.output_bytes());
      RangeSet damaged = run_on_cpu(task, input, output);
      if (gpus_.sabotage) gpus_.sabotage(task, input, output, damaged);
      const Range wanted =
          submission.verdicts_only ? task.output_range(submission.sample) : Range{0, output.size()};
      std::ranges::copy(part_of(Bytes(output), wanted),
                        part_of(submission.output.host_bytes(), wanted).begin());
      gpus_.tasks += task.fragment != no_fragment ? 1 : 0;
      gpus_.lent_tasks += submission.input_may_change ? 1 : 0;
      return std::make_unique<Finished>(damaged);
    }
    [[nodiscard]] std::string device() const override { return "pretend GPU"; }

   private:
    const PretendGpus& gpus_;
  };
};

}  // namespace aes_cluster
