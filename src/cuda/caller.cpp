#include "cuda/caller.hpp"

#include "cuda/driver.hpp"
#include "cuda/runtime.hpp"

namespace aes_cluster {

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

}  // namespace aes_cluster
