#pragma once

#include "core/bytes.hpp"

namespace aes_cluster {

struct ProviderSettings {
  std::uint64_t threshold_bytes = 128 * mib;  // the smallest update that goes to the GPU
  bool requires_gpu = false;  // whether such an update fails without a GPU, or goes to OpenSSL

  // From AES_CLUSTER_PROVIDER_THRESHOLD and AES_CLUSTER_PROVIDER_BACKEND.
  static ProviderSettings from_environment();
};

}  // namespace aes_cluster
