#include "cuda/caller.hpp"

#include "cuda/driver.hpp"
#include "cuda/runtime.hpp"

namespace aes_cluster {
namespace {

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
  if (status == CUDA_ERROR_NOT_INITIALIZED || status == CUDA_ERROR_NO_DEVICE ||
      status == CUDA_ERROR_STUB_LIBRARY) {
    return {};
  }
  check_driver(status, "tell where a buffer is");
  if (managed != 0) return {Residence::Kind::managed};
  if (type == CU_MEMORYTYPE_DEVICE) return {Residence::Kind::device, gpu};
  return {type != 0 ? Residence::Kind::pinned : Residence::Kind::host};
}

int current_gpu() {
  int device = 0;
  check_cuda(cudaGetDevice(&device), "start");
  return device;
}

void wait_for_caller(CallerStream stream) { wait_for(cuda_stream_of(stream)); }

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
