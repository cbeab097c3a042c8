#include "cuda/runtime.hpp"

#include <fmt/core.h>

#include <thread>

#include "core/error.hpp"

namespace aes_cluster {
namespace {

std::string hint_for(cudaError_t status) {
  switch (status) {
    case cudaErrorMemoryAllocation:
      return "lower --fragment-size or --streams";
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
      return "rebuild with this GPU in CMAKE_CUDA_ARCHITECTURES, or use --backend cpu";
    case cudaErrorInsufficientDriver:
      return fmt::format("install an NVIDIA driver for CUDA {}, or use --backend cpu", cuda_version());
    case cudaErrorNoDevice:
    case cudaErrorInvalidDevice:
      return "ask for a GPU (srun --gpus) and check CUDA_VISIBLE_DEVICES, or use --backend cpu";
    default:
      return "check the GPU with nvidia-smi, or use --backend cpu";
  }
}

// The runtime reports a missing driver as one that is too old, so the two are told apart here.
bool lacks_driver(cudaError_t status) {
  int driver = 0;
  return status == cudaErrorInsufficientDriver && cudaDriverGetVersion(&driver) == cudaSuccess && driver == 0;
}

std::string cause_of(cudaError_t status) {
  return lacks_driver(status) ? "no NVIDIA driver is installed" : cudaGetErrorString(status);
}

}  // namespace

void check_cuda(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());  // clears it, or the thread's next CUDA call might report it
  throw Error(ExitCode::failure, fmt::format("GPU: cannot {}: {}", action, cause_of(status)),
              hint_for(status));
}

std::string cuda_version() { return fmt::format("{}.{}", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10); }

void use_gpu(int device) { check_cuda(cudaSetDevice(device), "start"); }

GpuInfo describe_gpu(int device) {
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, device), "read its properties");
  int clock_khz = 0;
  check_cuda(cudaDeviceGetAttribute(&clock_khz, cudaDevAttrClockRate, device), "read its properties");
  return {.name = properties.name,
          .compute_capability = 10 * properties.major + properties.minor,
          .multiprocessors = properties.multiProcessorCount,
          .memory_bytes = properties.totalGlobalMem,
          .shared_bytes_per_block = properties.sharedMemPerBlockOptin,
          .clock_hz = std::int64_t{clock_khz} * 1000,
          .pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", properties.pciDomainID, properties.pciBusID,
                                     properties.pciDeviceID)};
}

GpuList list_gpus() {
  int count = 0;
  cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count == 0) status = cudaErrorNoDevice;
  if (status != cudaSuccess) {
    return {.gpus = {},
            .why_none = cause_of(status),
            .driver_failed = status != cudaErrorNoDevice && !lacks_driver(status)};
  }
  GpuList found;
  for (int device = 0; device < count; ++device) found.gpus.push_back(describe_gpu(device));
  return found;
}

CudaStream make_stream() {
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  return CudaStream(stream);
}

CudaEvent make_event() {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreate(&event), "create an event");
  return CudaEvent(event);
}

CudaEvent make_waking_event() {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreateWithFlags(&event, cudaEventBlockingSync | cudaEventDisableTiming),
             "create an event");
  return CudaEvent(event);
}

DeviceBuffer allocate_on_device(std::size_t size) {
  void* memory = nullptr;
  check_cuda(cudaMalloc(&memory, std::max<std::size_t>(size, 1)), fmt::format("allocate {} bytes", size));
  return DeviceBuffer(static_cast<std::uint8_t*>(memory));
}

HostBuffer allocate_pinned(std::size_t size) {
  const auto memory = std::make_shared<HostBuffer>(HostBuffer::pageable(std::max<std::size_t>(size, 1)));
  const Bytes bytes = memory->bytes();
  // The driver would fault the pages in while it holds a lock. Touching them first lets several threads do
  // that work at once.
  for (std::size_t at = 0; at < bytes.size(); at += 4 * kib) bytes[at] = 0;
  check_cuda(cudaHostRegister(bytes.data(), bytes.size(), cudaHostRegisterPortable),
             fmt::format("pin {} bytes of host memory", size));
  return {bytes.first(size), [memory](std::uint8_t* data) { CudaRelease<cudaHostUnregister>{}(data); }};
}

Pin pin_for_reading(ConstBytes pages) {
  void* const address = const_cast<std::uint8_t*>(pages.data());
  if (cudaHostRegister(address, pages.size(), cudaHostRegisterReadOnly) == cudaSuccess)
    return {address, CudaRelease<cudaHostUnregister>{}};
  static_cast<void>(cudaGetLastError());  // clears it; a GPU that is broken fails the next call too
  return nullptr;
}

HostBuffer allocate_mapped(std::size_t size) {
  void* memory = nullptr;
  check_cuda(cudaHostAlloc(&memory, std::max<std::size_t>(size, 1), cudaHostAllocMapped),
             fmt::format("pin {} bytes of host memory", size));
  return {{static_cast<std::uint8_t*>(memory), size}, CudaRelease<cudaFreeHost>{}};
}

void copy_async(void* to, const void* from, std::size_t size, cudaStream_t stream) {
  if (size != 0) check_cuda(cudaMemcpyAsync(to, from, size, cudaMemcpyDefault, stream), "copy");
}

void record(const CudaEvent& event, cudaStream_t stream) {
  check_cuda(cudaEventRecord(event.get(), stream), "record an event");
}

void hold_until(const CudaEvent& event, cudaStream_t stream) {
  check_cuda(cudaStreamWaitEvent(stream, event.get()), "order its streams");
}

void wait_for(const CudaEvent& event) { check_cuda(cudaEventSynchronize(event.get()), "finish its work"); }

void wait_for(cudaStream_t stream) { check_cuda(cudaStreamSynchronize(stream), "finish its work"); }

// This polls, because cudaEventBlockingSync was slower: with 16 lanes each wake-up took 0.5 ms, which is
// three times the wait itself. Each poll costs the core some microseconds, so a long wait polls less often.
void sleep_until(const CudaEvent& event) {
  constexpr std::uint64_t shortest_ns = 20'000;
  constexpr std::uint64_t longest_ns = 500'000;
  const std::uint64_t start = now_ns();
  cudaError_t status = cudaSuccess;
  while ((status = cudaEventQuery(event.get())) == cudaErrorNotReady)
    std::this_thread::sleep_for(
        std::chrono::nanoseconds(std::clamp((now_ns() - start) / 2, shortest_ns, longest_ns)));
  check_cuda(status, "finish its work");
}

double seconds_between(const CudaEvent& start, const CudaEvent& end) {
  float milliseconds = 0;
  check_cuda(cudaEventElapsedTime(&milliseconds, start.get(), end.get()), "time its work");
  return milliseconds * 1e-3;
}

}  // namespace aes_cluster
