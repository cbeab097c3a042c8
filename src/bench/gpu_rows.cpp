#include <fmt/core.h>

#include "bench/contenders.hpp"
#include "bench/groups.hpp"
#include "bench/repeats.hpp"
#include "core/units.hpp"
#include "engine/checked_engine.hpp"

namespace aes_cluster::bench {
namespace {

std::vector<KernelInfo> chosen_kernels(const Conditions& conditions) {
  std::vector<KernelInfo> kernels = conditions.gpus.list_kernels();
  std::erase_if(kernels, [&](const KernelInfo& kernel) {
    return kernel.design || !(conditions.kernels.empty() || names_kernel(conditions, kernel.name));
  });
  if (names_kernel(conditions, "auto")) kernels.push_back(auto_kernel());
  return kernels;
}

class GpuBench {
 public:
  GpuBench(const Conditions& conditions, BenchReport& report)
      : conditions_(conditions),
        report_(report),
        ceilings_(conditions.gpus.measure_ceilings(gpu_device, conditions.size, conditions.repeats)),
        pipeline_kernel_(conditions.kernels.empty() ? "auto" : conditions.kernels.front()),
        pipeline_can_run_(conditions.gpus.kernel_serves(gpu_device, pipeline_kernel_, Mode::seal)),
        streams_(conditions.streams != 0 ? conditions.streams : default_streams),
        fragment_chunks_(
            std::min(conditions.fragment_size != 0 ? conditions.fragment_size : default_fragment_bytes,
                     conditions.size + chunk_bytes) /
            chunk_bytes),
        engine_(make_engine()),
        payload_(*engine_, conditions.size, conditions.threads) {}

  void measure_kernels() {
    const BenchRow copy = row("kernels", "device copy", "", ceilings_.device_copy);
    report_.rows.push_back(copy);
    for (const CipherCase& cipher : {ctr_128, ctr_256, seal_256, open_256}) {
      const Submission& work = payload_.load(cipher);
      for (const KernelInfo& kernel : chosen_kernels(conditions_)) {
        if (kernel.does(cipher.mode) && can_run({kernel, cipher}, conditions_.gpus, report_))
          report_.rows.push_back(compared(kernel_row(kernel.name, cipher, work), copy));
      }
    }
  }

  void measure_pipeline() {
    const BenchRow both_ways = row("pipeline", "PCIe both ways", "each way", ceilings_.both_ways);
    report_.rows.push_back(row("pipeline", "PCIe to the GPU", "", ceilings_.host_to_device));
    report_.rows.push_back(row("pipeline", "PCIe from the GPU", "", ceilings_.device_to_host));
    report_.rows.push_back(both_ways);
    if (!pipeline_can_run_) {
      report_.left_out.push_back(
          fmt::format("pipeline: kernel {} does not do the default format on this GPU", pipeline_kernel_));
      return;
    }
    for (const CipherCase& cipher : {seal_256, open_256}) {
      report_.rows.push_back(compared(pipeline_row(cipher), both_ways));
    }
  }

 private:
  // The kernels' rows use the engine too, for its pinned memory, which shortens their untimed copies.
  std::unique_ptr<Engine> make_engine() {
    const GpuSettings gpu{
        .device = gpu_device,
        .kernel = pipeline_can_run_ ? pipeline_kernel_ : "auto",
        .streams = streams_,
        .max_task_bytes = std::max(task_buffer_bytes(Mode::seal, fragment_chunks_), known_answer_bytes)};
    return checked_against_openssl(conditions_.gpus.make_engine(gpu, trace_));
  }

  [[nodiscard]] BenchRow row(std::string_view group, std::string_view name, std::string variant,
                             RepeatSeconds seconds = {}) const {
    return {.group = std::string(group),
            .name = std::string(name),
            .variant = std::move(variant),
            .bytes = conditions_.size,
            .seconds = std::move(seconds)};
  }

  [[nodiscard]] BenchRow kernel_row(const std::string& kernel, const CipherCase& cipher,
                                    const Submission& work) const {
    payload_.poison_output();
    const KernelTiming timing = conditions_.gpus.time_kernel(gpu_device, kernel, work.task, work.input.bytes,
                                                             work.output.bytes, conditions_.repeats, {});
    payload_.check(timing.damaged, fmt::format("{} by kernel {}", cipher.name(), timing.kernel));
    return row("kernels", cipher.name(), timing.kernel, timing.seconds);
  }

  BenchRow pipeline_row(const CipherCase& cipher) {
    const Submission& work = payload_.load(cipher);
    RangeSet damaged;
    const Trial trial{
        .prepare = [&] { payload_.poison_output(); },
        .work = [&] { damaged = stream_through(*engine_, work, fragment_chunks_, streams_); },
        .check = [&] { payload_.check(damaged, fmt::format("{} by the pipeline", cipher.name())); }};
    const std::string variant =
        fmt::format("{}, {} x {}", pipeline_kernel_, streams_, show_size(fragment_chunks_ * chunk_bytes));
    return timed(row("pipeline", cipher.name(), variant), conditions_.repeats, trial);
  }

  const Conditions& conditions_;
  BenchReport& report_;
  GpuCeilings ceilings_;  // first, so that its buffers are gone before the payload's are made
  std::string pipeline_kernel_;
  bool pipeline_can_run_;
  unsigned streams_;
  std::uint64_t fragment_chunks_;
  Trace trace_;
  std::unique_ptr<Engine> engine_;
  Payload payload_;
};

}  // namespace

void measure_gpu(const Conditions& conditions, BenchReport& report) {
  GpuBench gpu(conditions, report);
  if (wants(conditions, "kernels")) gpu.measure_kernels();
  if (wants(conditions, "pipeline")) gpu.measure_pipeline();
}

}  // namespace aes_cluster::bench
