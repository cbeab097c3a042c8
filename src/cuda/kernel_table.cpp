#include "cuda/kernel.hpp"
#include "cuda/kernels/launchers.hpp"

namespace aes_cluster {
namespace {

bool always(const GpuInfo& /*gpu*/, TaskKind /*task*/) { return true; }

// Hybrids and clmad depend on the balance between a GPU's units, and have been measured only on Hopper.
bool on_hopper(const GpuInfo& gpu) { return gpu.compute_capability == 90; }

// Bitsliced warps take longer to finish their last piece of work. In GCM, only a large task gains enough from
// them to make up for that. In CTR the second pass is bitsliced, so the first must not be.
bool suits_hybrid(const GpuInfo& gpu, TaskKind task) {
  return on_hopper(gpu) && (task.mode == Mode::ctr ? !task.has_second_pass : task.bytes >= 128 * mib);
}

#ifdef AES_CLUSTER_HAS_CLMAD
bool suits_clmad(const GpuInfo& gpu, TaskKind task) { return on_hopper(gpu) && has_tags(task.mode); }

bool suits_hybrid_clmad(const GpuInfo& gpu, TaskKind task) {
  return suits_hybrid(gpu, task) && suits_clmad(gpu, task);
}
#endif

}  // namespace

std::span<const Kernel> all_kernels() {
  using namespace kernels;
  static const std::vector<Kernel> table{
#ifdef AES_CLUSTER_HAS_CLMAD
      {.name = "hybrid-clmad",
       .summary = "table and bitsliced warps side by side; GHASH by carry-less multiplication",
       .ctr = ctr_hybrid,
       .gcm = gcm_hybrid_clmad,
       .min_compute_capability = 80,
       .suits = suits_hybrid_clmad},
      {.name = "table-clmad",
       .summary = "four AES tables; GHASH by carry-less multiplication",
       .ctr = ctr_four_tables,
       .gcm = gcm_clmad,
       .min_compute_capability = 80,
       .suits = suits_clmad},
#endif
      {.name = "hybrid",
       .summary = "table and bitsliced warps side by side; GHASH by table",
       .ctr = ctr_hybrid,
       .gcm = gcm_hybrid,
       .suits = suits_hybrid},
      {.name = "table",
       .summary = "four AES tables; GHASH by table",
       .ctr = ctr_four_tables,
       .gcm = gcm_four_tables,
       .suits = always},
      {.name = "table-99k",
       .summary = "one AES table; GHASH by table; fits 99 KiB of shared memory",
       .ctr = ctr_one_table,
       .gcm = gcm_one_table,
       .suits = always},
      {.name = "table-64k",
       .summary = "one AES table; GHASH by integer multiplication; fits 64 KiB of shared memory",
       .ctr = ctr_one_table,
       .gcm = gcm_integer_hash,
       .suits = always},
      {.name = "bitsliced",
       .summary = "AES-CTR by logic alone; no address depends on a secret",
       .ctr = ctr_bitsliced},
  };
  return table;
}

}  // namespace aes_cluster
