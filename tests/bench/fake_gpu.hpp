#pragma once

#include "cuda/measure.hpp"

namespace aes_cluster {

// How the fake GPU behaves, and what it has seen.
struct FakeGpu {
  enum class Fault : std::uint8_t {
    none,
    flips_last_bit,   // of the whole message
    writes_nothing,   // after its first run, so that the right answer may still lie in the buffer
    refuses_a_chunk,  // though its output is right
  };

  bool present = true;
  Fault fault = Fault::none;
  std::uint64_t memory_bytes = std::uint64_t{1} << 40;
  unsigned runs = 0;
  unsigned most_in_flight = 0;
  GpuSettings last_engine{};
};

// One GPU that is really OpenSSL, so that the GPU's rows and their checks are tested on any machine. Its
// kernels are "full", "plain" (CTR only) and "huge" (fits no GPU). Its designs are "paper" (AES-ECB), which
// leaks, and "fish" (Blowfish).
class FakeGpus final : public MeasurableGpus {
 public:
  explicit FakeGpus(FakeGpu& gpu) : gpu_(gpu) {}

  [[nodiscard]] GpuList list() const override;
  [[nodiscard]] std::unique_ptr<Engine> make_engine(const GpuSettings& settings, Trace& trace) const override;
  [[nodiscard]] std::string cuda_version() const override { return "0.0"; }
  [[nodiscard]] std::vector<KernelInfo> list_kernels() const override;
  [[nodiscard]] bool kernel_serves(int device, const std::string& kernel, Mode mode) const override;
  [[nodiscard]] KernelTiming time_kernel(int device, const std::string& kernel, const Task& task,
                                         ConstBytes input, Bytes output, unsigned repeats,
                                         LaunchShape shape) const override;
  [[nodiscard]] GpuCeilings measure_ceilings(int device, std::size_t bytes, unsigned repeats) const override;
  void count_warp_cycles(int device, const std::vector<std::string>& kernels, unsigned keys, unsigned inputs,
                         const std::function<void(const WarpCycles&)>& take) const override;

 private:
  FakeGpu& gpu_;
};

}  // namespace aes_cluster
