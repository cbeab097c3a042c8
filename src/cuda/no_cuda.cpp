// What caller.hpp, gpu.hpp and measure.hpp declare, for a build without CUDA.

#include "core/error.hpp"
#include "cuda/caller.hpp"
#include "cuda/gpu.hpp"
#include "cuda/measure.hpp"

namespace aes_cluster {
namespace {

constexpr const char* reason = "this build has no CUDA";

[[noreturn]] void refuse() {
  throw Error(ExitCode::failure, std::string("GPU: ") + reason,
              "rebuild with nvcc on the PATH, or use --backend cpu");
}

}  // namespace

bool driver_is_loaded() { return false; }

Residence residence_of(const void* /*pointer*/) { return {}; }

int current_gpu() { refuse(); }

int gpu_for(Residence /*residence*/, CallerStream /*stream*/) { refuse(); }
std::vector<int> gpus_in_use() { return {}; }
void wait_for_caller(CallerStream /*stream*/) { refuse(); }

void on_gpu(int /*gpu*/, const std::function<void()>& /*action*/) { refuse(); }

bool is_idle(CallerStream /*stream*/) { refuse(); }

std::unique_ptr<GpuScratch> make_gpu_scratch(std::size_t /*size*/) { refuse(); }

GpuList list_gpus() { return {.gpus = {}, .why_none = reason}; }

std::string cuda_version() { return {}; }

void mark_phases_with_nvtx() {}

std::vector<KernelInfo> list_kernels() { return {}; }

std::unique_ptr<Engine> make_gpu_engine(const GpuSettings& /*settings*/, Trace* /*trace*/) { refuse(); }

bool kernel_serves(int /*device*/, const std::string& /*kernel*/, Mode /*mode*/) { refuse(); }

KernelTiming time_kernel(int /*device*/, const std::string& /*kernel*/, const Task& /*task*/,
                         ConstBytes /*input*/, Bytes /*output*/, unsigned /*repeats*/,
                         LaunchShape /*shape*/) {
  refuse();
}

GpuCeilings measure_ceilings(int /*device*/, std::size_t /*bytes*/, unsigned /*repeats*/) { refuse(); }

void count_warp_cycles(int /*device*/, const std::vector<std::string>& /*kernels*/, unsigned /*keys*/,
                       unsigned /*inputs*/, const std::function<void(const WarpCycles&)>& /*take*/) {
  refuse();
}

}  // namespace aes_cluster
