#pragma once

#include "core/secret.hpp"
#include "cuda/device_secret.hpp"
#include "cuda/kernel.hpp"

namespace aes_cluster {

// Holds one key at a time in GPU memory, and wipes it when destroyed.
class DeviceKeys {
 public:
  // The stream must outlive this.
  explicit DeviceKeys(cudaStream_t stream) : stream_(stream), material_(stream) {}

  // The result is valid for work that is queued on the stream before the next load. Loading the same key
  // again costs nothing.
  const kernels::KeyMaterial* load(const Key& key);
  // Loads the key in the form that `kernel` takes, and points `work` at it.
  void supply(const Kernel& kernel, const Cipher& cipher, DeviceWork& work);
  // Wipes the key that `load` was given.
  void forget();

 private:
  cudaStream_t stream_;
  DeviceSecret<kernels::KeyMaterial> material_;
  Key loaded_;
  std::optional<designs::DesignKeys> design_keys_;
  Cipher design_cipher_;
};

}  // namespace aes_cluster
