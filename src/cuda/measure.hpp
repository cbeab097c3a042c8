#pragma once

// Timings of the GPU alone, from CUDA events. In a build without CUDA each of these throws an Error.

#include <functional>
#include <string>
#include <vector>

#include "cuda/gpu.hpp"

namespace aes_cluster {

// Seconds for each repeat, after a warm-up that is not counted.
using RepeatSeconds = std::vector<double>;

struct KernelTiming {
  std::string kernel;  // the one that ran, which tells what "auto" chose
  RepeatSeconds seconds;
  RangeSet damaged;              // as from Pending::collect
  unsigned multiprocessors = 0;  // how many the kernel was allowed to use
};

struct LaunchShape {
  unsigned block_threads = 0;    // for a design; 0 means the design's own number
  unsigned multiprocessors = 0;  // the driver may round this up; 0 means all
};

// Whether `kernel` ("auto", or a name from list_kernels) does `mode` and fits this GPU.
bool kernel_serves(int device, const std::string& kernel, Mode mode);

// Times one task with its data resident in GPU memory. `input` holds task.input_bytes. `output` holds
// task.output_bytes() and receives what the timed launches wrote over a poisoned buffer, for the caller to
// check.
KernelTiming time_kernel(int device, const std::string& kernel, const Task& task, ConstBytes input,
                         Bytes output, unsigned repeats, LaunchShape shape = {});

// Each repeat moves the same number of bytes, so bytes / seconds is a payload rate.
struct GpuCeilings {
  RepeatSeconds device_copy;
  RepeatSeconds host_to_device;  // pinned memory, here and below
  RepeatSeconds device_to_host;
  RepeatSeconds both_ways;  // that many bytes in each direction at once
};

GpuCeilings measure_ceilings(int device, std::size_t bytes, unsigned repeats);

// The cycles that one part of a kernel took, on a warp that had a multiprocessor to itself. There is a sample
// for each key and input. Each sample is assigned at random to one of two classes: a random block in every
// lane, or the same fixed block in all of them.
struct WarpCycles {
  std::string kernel;
  std::string part;  // such as "AES" or "GHASH by table"
  std::vector<std::uint8_t> is_random;
  std::vector<std::uint32_t> cycles;
};

// Passes `take` each part of each of these kernels that this GPU can run.
void count_warp_cycles(int device, const std::vector<std::string>& kernels, unsigned keys, unsigned inputs,
                       const std::function<void(const WarpCycles&)>& take);

// This node's GPUs, as `bench` and `tune` reach them. Each member calls the function of the same name, and
// tests pass in a subclass that needs no hardware.
class MeasurableGpus : public Gpus {
 public:
  [[nodiscard]] virtual std::string cuda_version() const { return aes_cluster::cuda_version(); }
  [[nodiscard]] virtual std::vector<KernelInfo> list_kernels() const { return aes_cluster::list_kernels(); }
  [[nodiscard]] virtual bool kernel_serves(int device, const std::string& kernel, Mode mode) const {
    return aes_cluster::kernel_serves(device, kernel, mode);
  }
  [[nodiscard]] virtual KernelTiming time_kernel(int device, const std::string& kernel, const Task& task,
                                                 ConstBytes input, Bytes output, unsigned repeats,
                                                 LaunchShape shape) const {
    return aes_cluster::time_kernel(device, kernel, task, input, output, repeats, shape);
  }
  [[nodiscard]] virtual GpuCeilings measure_ceilings(int device, std::size_t bytes, unsigned repeats) const {
    return aes_cluster::measure_ceilings(device, bytes, repeats);
  }
  virtual void count_warp_cycles(int device, const std::vector<std::string>& kernels, unsigned keys,
                                 unsigned inputs, const std::function<void(const WarpCycles&)>& take) const {
    aes_cluster::count_warp_cycles(device, kernels, keys, inputs, take);
  }
};

}  // namespace aes_cluster
