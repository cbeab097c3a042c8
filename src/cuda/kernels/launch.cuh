#pragma once

#include <type_traits>

#include "cuda/kernels/words.hpp"
#include "cuda/runtime.hpp"

namespace aes_cluster::kernels {

template <class... Parameters>
void launch_grid(void (*kernel)(Parameters...), u32 blocks, u32 threads, u32 shared_bytes,
                 cudaStream_t stream, std::type_identity_t<Parameters>... arguments) {
  const void* const entry = reinterpret_cast<const void*>(kernel);
  // This limit is shared by all host threads. They cannot set different values, because a kernel that needs
  // this much shared memory needs the same amount at every block size.
  if (shared_bytes > 48 * kib) {
    check_cuda(
        cudaFuncSetAttribute(entry, cudaFuncAttributeMaxDynamicSharedMemorySize, narrow<int>(shared_bytes)),
        "load a kernel");
  }
  void* addresses[] = {&arguments...};
  check_cuda(cudaLaunchKernel(entry, blocks, threads, addresses, shared_bytes, stream), "launch a kernel");
}

}  // namespace aes_cluster::kernels
