#pragma once

#include <functional>

#include "cuda/gpu.hpp"
#include "engine/cpu_engine.hpp"

namespace aes_cluster {

// May change a task's output, and the chunks that are said to be damaged.
using Sabotage = std::function<void(const Task& task, ConstBytes input, Bytes output, RangeSet& damaged)>;

// One GPU, which is really OpenSSL followed by `sabotage`.
class PretendGpus final : public Gpus {
 public:
  [[nodiscard]] GpuList list() const override { return {{GpuInfo{.name = "pretend GPU"}}, ""}; }
  [[nodiscard]] std::unique_ptr<Engine> make_engine(const GpuSettings& /*settings*/,
                                                    Trace& /*trace*/) const override {
    return std::make_unique<PretendEngine>(sabotage);
  }

  Sabotage sabotage;

 private:
  class PretendEngine final : public Engine {
   public:
    explicit PretendEngine(const Sabotage& sabotage) : sabotage_(sabotage) {}
    HostBuffer allocate(std::size_t size) override { return HostBuffer::pageable(size); }
    std::unique_ptr<Pending> submit(const Submission& submission) override {
      const Task& task = submission.task;
      const ConstBytes input = submission.input.host_bytes();
      const Bytes output = submission.output.host_bytes();
      RangeSet damaged = run_on_cpu(task, input, output);
      if (sabotage_) sabotage_(task, input, output, damaged);
      return std::make_unique<Finished>(damaged);
    }
    [[nodiscard]] std::string device() const override { return "pretend GPU"; }

   private:
    const Sabotage& sabotage_;
  };
};

}  // namespace aes_cluster
