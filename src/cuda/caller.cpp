#include "cuda/caller.hpp"

#include "cuda/driver.hpp"
#include "cuda/runtime.hpp"

namespace aes_cluster {
namespace {

bool has_not_started(CUresult status) {
  return status == CUDA_ERROR_NOT_INITIALIZED || status == CUDA_ERROR_NO_DEVICE ||
         status == CUDA_ERROR_STUB_LIBRARY;
}

class CudaScratch final : public GpuScratch {
 public:
  explicit CudaScratch(std::size_t size) : size_(size), memory_(allocate_on_device(size)) {}

  [[nodiscard]] Located<Bytes> bytes() const override {
    return {{memory_.get(), size_}, {Residence::Kind::device, gpu_}};
  }

  void copy(std::span<const Copy> copies) override {
    const GpuScope scope(gpu_, true);
    try {
      for (const Copy& each : copies) copy_async(each.to, each.from.data(), each.from.size(), stream_.get());
    } catch (const std::exception&) {
      static_cast<void>(cudaStreamSynchronize(stream_.get()));  // the caller may free its buffers next
      throw;
    }
    wait_for(stream_.get());
  }

 private:
  int gpu_ = current_gpu();
  std::size_t size_;
  DeviceBuffer memory_;
  CudaStream stream_ = make_stream();
};

}  // namespace

bool driver_is_loaded() { return loaded_driver() != nullptr; }

// This asks the driver, because the runtime's cudaPointerGetAttributes would start CUDA for a caller that has
// only pageable memory. A process that has not loaded and started the driver can have no other kind.
Residence residence_of(const void* pointer) {
  const Driver* const driver = loaded_driver();
  if (driver == nullptr || pointer == nullptr) return {};
  unsigned type = 0;  // a CUmemorytype, or 0 for memory that CUDA does not know
  unsigned managed = 0;
  int gpu = 0;
  std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, 3> values{&type, &managed, &gpu};
  const CUresult status = driver->pointer_attributes(names.size(), names.data(), values.data(),
                                                     reinterpret_cast<CUdeviceptr>(pointer));
  if (has_not_started(status)) return {};
  check_driver(status, "tell where a buffer is");
  if (managed != 0) return {Residence::Kind::managed, gpu};
  if (type == CU_MEMORYTYPE_DEVICE) return {Residence::Kind::device, gpu};
  return type != 0 ? Residence{Residence::Kind::pinned, gpu} : Residence{};
}

int current_gpu() {
  int device = 0;
  check_cuda(cudaGetDevice(&device), "start");
  return device;
}

int gpu_for(Residence residence, CallerStream stream) {
  if (residence.kind == Residence::Kind::device) return residence.gpu;
  const Driver* const driver = loaded_driver();
  if (driver == nullptr) return current_gpu();
  CUcontext own = nullptr;
  check_driver(driver->get_context(&own), "read the thread's context");
  cudaStream_t handle = cuda_stream_of(stream);
  if (handle == nullptr || handle == cudaStreamLegacy || handle == cudaStreamPerThread)
    return own != nullptr ? current_gpu() : residence.gpu;

  CUcontext of_stream = nullptr;
  check_driver(driver->stream_context(handle, &of_stream), "tell whose a stream is");
  check_driver(driver->set_context(of_stream), "tell whose a stream is");
  int gpu = 0;
  const cudaError_t status = cudaGetDevice(&gpu);
  check_driver(driver->set_context(own), "restore the thread's context");
  check_cuda(status, "tell whose a stream is");
  return gpu;
}

std::vector<int> gpus_in_use() {
  std::vector<int> gpus;
  const Driver* const driver = loaded_driver();
  for (int gpu = 0; driver != nullptr; ++gpu) {
    unsigned flags = 0;
    int active = 0;
    const CUresult status = driver->primary_context_state(gpu, &flags, &active);
    if (status == CUDA_ERROR_INVALID_DEVICE || has_not_started(status)) break;
    check_driver(status, "tell which GPUs are in use");
    if (active != 0) gpus.push_back(gpu);
  }
  return gpus;
}

void wait_for_caller(CallerStream stream) {
  on_gpu(gpu_for({}, stream), [&] { wait_for(cuda_stream_of(stream)); });
}

void on_gpu(int gpu, const std::function<void()>& action) {
  const GpuScope scope(gpu, true);
  action();
}

bool is_idle(CallerStream stream) {
  const cudaError_t status = cudaStreamQuery(cuda_stream_of(stream));
  if (status == cudaErrorNotReady) return false;
  check_cuda(status, "finish its work");
  return true;
}

std::unique_ptr<GpuScratch> make_gpu_scratch(std::size_t size) { return std::make_unique<CudaScratch>(size); }

}  // namespace aes_cluster
