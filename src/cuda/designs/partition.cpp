#include "cuda/designs/partition.hpp"

#include <cuda.h>
#include <fmt/core.h>

#include "core/error.hpp"

namespace aes_cluster::designs {
namespace {

[[noreturn]] void refuse(const std::string& cause) {
  throw Error(ExitCode::failure, "GPU: cannot set multiprocessors apart: " + cause,
              "use CUDA 12.5 or later, or leave out --multiprocessors");
}

}  // namespace

Partition::Partition(int device, unsigned multiprocessors) : gpu_(describe_gpu(device)) {
  if (multiprocessors != 0 && std::cmp_less(multiprocessors, gpu_.multiprocessors)) {
    split(device, multiprocessors);
  } else {
    stream_ = make_stream();
  }
}

#if CUDA_VERSION >= 12050

namespace {

// Green contexts exist only in the driver API. Its functions are looked up at run time, so that the program
// can start without a driver.
template <class Function>
class DriverCall {
 public:
  explicit DriverCall(const char* name) : name_(name) {
    void* address = nullptr;
    check_cuda(cudaGetDriverEntryPointByVersion(name, &address, CUDA_VERSION, cudaEnableDefault, nullptr),
               fmt::format("find {}", name));
    if (address == nullptr) refuse(fmt::format("the driver lacks {}", name));
    function = reinterpret_cast<Function*>(address);
  }

  void operator()(auto... arguments) const {
    const CUresult result = function(arguments...);
    if (result != CUDA_SUCCESS) refuse(fmt::format("{} gave error {}", name_, static_cast<int>(result)));
  }

  Function* function;

 private:
  const char* name_;
};

#define DRIVER_CALL(name) DriverCall<decltype(name)>(#name)

}  // namespace

void Partition::split(int device, unsigned multiprocessors) {
  CUdevice handle = 0;
  DRIVER_CALL(cuDeviceGet)(&handle, device);
  CUdevResource all{}, part{};
  DRIVER_CALL(cuDeviceGetDevResource)(handle, &all, CU_DEV_RESOURCE_TYPE_SM);
  unsigned parts = 1;
  DRIVER_CALL(cuDevSmResourceSplitByCount)
  (&part, &parts, &all, nullptr, unsigned{CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING}, multiprocessors);
  if (parts == 0) refuse(fmt::format("it has no part of {}", multiprocessors));
  CUdevResourceDesc description = nullptr;
  DRIVER_CALL(cuDevResourceGenerateDesc)(&description, &part, 1U);

  const auto destroy = DRIVER_CALL(cuGreenCtxDestroy).function;
  CUgreenCtx context = nullptr;
  DRIVER_CALL(cuGreenCtxCreate)(&context, description, handle, unsigned{CU_GREEN_CTX_DEFAULT_STREAM});
  context_.reset(context, destroy);
  CUstream stream = nullptr;
  DRIVER_CALL(cuGreenCtxStreamCreate)(&stream, context, unsigned{CU_STREAM_NON_BLOCKING}, 0);
  stream_.reset(stream);
  gpu_.multiprocessors = narrow<int>(part.sm.smCount);
}

#else

void Partition::split(int /*device*/, unsigned /*multiprocessors*/) {
  refuse("this build's CUDA is too old");
}

#endif

}  // namespace aes_cluster::designs
