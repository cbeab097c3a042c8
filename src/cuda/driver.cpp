#include "cuda/driver.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <atomic>

#include "core/error.hpp"
#include "cuda/caller.hpp"
#include "cuda/runtime.hpp"

namespace aes_cluster {
namespace {

template <class Function>
Function* symbol(void* library, const char* name) {
  void* const address = dlsym(library, name);
  if (address == nullptr) throw Error(ExitCode::failure, fmt::format("GPU: the driver lacks {}", name));
  return reinterpret_cast<Function*>(address);
}

}  // namespace

const Driver* loaded_driver() {
  static std::atomic<void*> library = nullptr;
  if (library == nullptr) {
    void* const found = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (found == nullptr) return nullptr;
    library = found;
  }
  static const Driver driver{
      symbol<decltype(cuPointerGetAttributes)>(library, "cuPointerGetAttributes"),
      symbol<decltype(cuCtxGetCurrent)>(library, "cuCtxGetCurrent"),
      symbol<decltype(cuCtxSetCurrent)>(library, "cuCtxSetCurrent"),
      symbol<CUresult(CUstream, CUcontext*)>(library, "cuStreamGetCtx"),
      symbol<decltype(cuDevicePrimaryCtxGetState)>(library, "cuDevicePrimaryCtxGetState")};
  return &driver;
}

void check_driver(CUresult status, std::string_view action) {
  if (status == CUDA_SUCCESS) return;
  throw Error(ExitCode::failure,
              fmt::format("GPU: cannot {}: driver error {}", action, static_cast<int>(status)));
}

// It is the context that is saved, and not the GPU's number. Going back with cudaSetDevice would start GPU 0
// for a thread that had used no GPU, and take hundreds of megabytes of memory there.
GpuScope::GpuScope(int device, bool restore) {
  if (!restore) {
    use_gpu(device);
    return;
  }
  const int current = current_gpu();
  driver_ = loaded_driver();
  if (driver_ == nullptr) throw Error(ExitCode::failure, "GPU: the driver is not libcuda.so.1");
  check_driver(driver_->get_context(&previous_), "read the thread's context");
  if (device != current || previous_ == nullptr) use_gpu(device);
}

// The result is ignored because a destructor cannot report it, and this context was current a moment ago.
GpuScope::~GpuScope() {
  if (driver_ != nullptr) static_cast<void>(driver_->set_context(previous_));
}

}  // namespace aes_cluster
