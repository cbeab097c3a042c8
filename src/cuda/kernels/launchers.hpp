#pragma once

#include "cuda/kernel.hpp"
#include "cuda/kernels/runs.hpp"

namespace aes_cluster::kernels {

extern const Launcher ctr_four_tables;
extern const Launcher ctr_one_table;
extern const Launcher ctr_bitsliced;
extern const Launcher ctr_hybrid;

extern const Launcher gcm_four_tables;
extern const Launcher gcm_one_table;
extern const Launcher gcm_integer_hash;
extern const Launcher gcm_hybrid;
#ifdef AES_CLUSTER_HAS_CLMAD
extern const Launcher gcm_clmad;
extern const Launcher gcm_hybrid_clmad;
#endif

// A kernel that has just been queued, with this many blocks.
struct FirstPass {
  const GpuInfo& gpu;
  const Task& task;
  const DeviceWork& work;
  u32 blocks;
};

// These queue its second pass.
void check_ctr(const FirstPass& first, const CtrRun& run);
void check_gcm(const FirstPass& first, const GcmRun& run);
void check_hybrid_gcm(const FirstPass& first, const GcmRun& run);

}  // namespace aes_cluster::kernels
