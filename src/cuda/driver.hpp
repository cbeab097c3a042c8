#pragma once

// The few calls that need CUDA's driver API. They are looked up at run time, so nothing links the driver.

#include <cuda.h>

#include <string_view>

namespace aes_cluster {

struct Driver {
  decltype(&cuPointerGetAttributes) pointer_attributes;
  decltype(&cuCtxGetCurrent) get_context;
  decltype(&cuCtxSetCurrent) set_context;
  CUresult (*stream_context)(CUstream, CUcontext*);
  decltype(&cuDevicePrimaryCtxGetState) primary_context_state;
};

// Null until something else in the process has loaded the driver.
const Driver* loaded_driver();

// Throws "GPU: cannot ACTION: driver error N".
void check_driver(CUresult status, std::string_view action);

// Makes a GPU the calling thread's current one. With `restore`, the thread gets its previous context back
// when this object is destroyed. Without, the thread stays on the GPU, which suits threads that we own.
class GpuScope {
 public:
  GpuScope(int device, bool restore);
  GpuScope(const GpuScope&) = delete;
  GpuScope& operator=(const GpuScope&) = delete;
  ~GpuScope();

 private:
  const Driver* driver_ = nullptr;  // null if there is nothing to restore
  CUcontext previous_ = nullptr;
};

}  // namespace aes_cluster
