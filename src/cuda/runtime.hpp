#pragma once

// The CUDA runtime, with errors as exceptions and one owner for each handle. All act on the current GPU.

#include <cuda_runtime_api.h>

#include <memory>
#include <string_view>

#include "core/host_buffer.hpp"
#include "cuda/gpu.hpp"

namespace aes_cluster {

// Throws "GPU: cannot ACTION: cause", with the hint that suits the cause.
void check_cuda(cudaError_t status, std::string_view action);

// Makes `device` the calling thread's GPU.
void use_gpu(int device);

GpuInfo describe_gpu(int device);

// A release that fails has nothing left to protect, and the call that broke the GPU has reported it.
template <auto Release>
struct CudaRelease {
  void operator()(auto* handle) const { static_cast<void>(Release(handle)); }
};

using CudaStream = std::unique_ptr<CUstream_st, CudaRelease<cudaStreamDestroy>>;
using CudaEvent = std::unique_ptr<CUevent_st, CudaRelease<cudaEventDestroy>>;
using DeviceBuffer = std::unique_ptr<std::uint8_t, CudaRelease<cudaFree>>;

inline cudaStream_t cuda_stream_of(CallerStream stream) { return static_cast<cudaStream_t>(stream.handle); }

CudaStream make_stream();
CudaEvent make_event();
DeviceBuffer allocate_on_device(std::size_t size);

// For data: the copy engines reach it directly. Pinning huge pages is several times as quick as
// cudaHostAlloc.
HostBuffer allocate_pinned(std::size_t size);
// For small things: kernels reach it too, at the same address.
HostBuffer allocate_mapped(std::size_t size);

// In any direction.
void copy_async(void* to, const void* from, std::size_t size, cudaStream_t stream);
void record(const CudaEvent& event, cudaStream_t stream);
void hold_until(const CudaEvent& event, cudaStream_t stream);
// These two spin, which suits a short wait.
void wait_for(const CudaEvent& event);
void wait_for(cudaStream_t stream);
// This one leaves the core free.
void sleep_until(const CudaEvent& event);
double seconds_between(const CudaEvent& start, const CudaEvent& end);

}  // namespace aes_cluster
