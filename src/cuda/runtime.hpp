#pragma once

// The CUDA runtime, with errors as exceptions and one owner for each handle. Every function acts on the
// thread's current GPU.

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

// The result of a release is ignored. It fails only on a broken GPU, and the call that found the GPU broken
// has already thrown.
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
// A wait for this kind sleeps until the GPU wakes it. That is late by up to 0.5 ms, but costs a long wait
// least.
CudaEvent make_waking_event();
DeviceBuffer allocate_on_device(std::size_t size);

// Pinned memory for bulk data, which the GPU's copy engines reach directly. It pins ordinary huge pages,
// which is several times as quick as cudaHostAlloc.
HostBuffer allocate_pinned(std::size_t size);
// Pins pages that may only be read, such as those of a mapped file. Null if the GPU or the file system will
// not.
Pin pin_for_reading(ConstBytes pages);
// Pinned memory for small values. Kernels can reach it too, at the same address.
HostBuffer allocate_mapped(std::size_t size);

// Queues a copy between any two kinds of memory.
void copy_async(void* to, const void* from, std::size_t size, cudaStream_t stream);
void record(const CudaEvent& event, cudaStream_t stream);
void hold_until(const CudaEvent& event, cudaStream_t stream);
// These two wait by spinning, which suits a short wait, unless the event is a waking one.
void wait_for(const CudaEvent& event);
void wait_for(cudaStream_t stream);
// Waits by sleeping, which leaves the core free for other threads.
void sleep_until(const CudaEvent& event);
double seconds_between(const CudaEvent& start, const CudaEvent& end);

}  // namespace aes_cluster
