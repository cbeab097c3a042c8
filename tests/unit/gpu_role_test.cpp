#include "pipeline/gpu_role.hpp"

#include "support.hpp"

namespace aes_cluster {
namespace {

// A tenth of a second at this many GB/s, with this many cores busy.
Pace pace(double rate, double busy_cores, std::uint64_t bytes_left) {
  return {0.1, 0.1 * busy_cores, static_cast<std::uint64_t>(rate * 1e8), bytes_left};
}

constexpr Circumstances verifying_on(unsigned cores) { return {.cores = cores, .cores_copy = false}; }
constexpr Circumstances writing_on(unsigned cores) { return {.cores = cores}; }

TEST(GpuRoles, SlowStorageHandsALongJobOver) {
  for (const unsigned cores : {1U, 16U, 128U}) {
    EXPECT_EQ(gpu_role(pace(1, 0.45, 16 * gib), writing_on(cores)), GpuRole::takes_over);
    EXPECT_EQ(gpu_role(pace(1, 0.45, 512 * mib), writing_on(cores)), GpuRole::none);
    EXPECT_EQ(gpu_role(pace(0.01, 0.01, gib), writing_on(cores)), GpuRole::none);
  }
}

TEST(GpuRoles, StorageThatOutrunsTheGpuStaysWithTheCores) {
  EXPECT_EQ(gpu_role(pace(40, 20, 4096 * gib), writing_on(128)), GpuRole::none);
}

TEST(GpuRoles, FewerCoresAreHelpedSooner) {
  EXPECT_EQ(gpu_role(pace(5, 1, 16 * gib), verifying_on(1)), GpuRole::helps);
  EXPECT_EQ(gpu_role(pace(5, 1, 512 * mib), verifying_on(1)), GpuRole::none);
  EXPECT_EQ(gpu_role(pace(50, 16, 32 * gib), verifying_on(16)), GpuRole::none);
  EXPECT_EQ(gpu_role(pace(50, 16, 1024 * gib), verifying_on(16)), GpuRole::helps);
}

TEST(GpuRoles, OnlyALoneCoreIsHelpedToWrite) {
  EXPECT_EQ(gpu_role(pace(1.2, 1, 16 * gib), writing_on(1)), GpuRole::helps);
  EXPECT_EQ(gpu_role(pace(4, 4, 1024 * gib), writing_on(4)), GpuRole::none);
}

TEST(GpuRoles, ManyRanksOnANodeNeedALongerJob) {
  Circumstances crowded = verifying_on(1);
  crowded.ranks_on_node = 16;
  EXPECT_EQ(gpu_role(pace(3, 1, 16 * gib), crowded), GpuRole::none);
}

TEST(GpuRoles, APipeIsJudgedByItsLengthSoFar) {
  EXPECT_EQ(gpu_role({1, 0.4, gib, unbounded}, writing_on(4)), GpuRole::none);
  EXPECT_EQ(gpu_role({5, 2, 5 * gib, unbounded}, writing_on(4)), GpuRole::takes_over);
}

TEST(GpuRoles, AreNotGuessedFromAnInstant) {
  EXPECT_EQ(gpu_role({0.001, 0, kib, 16 * gib}, writing_on(4)), GpuRole::none);
  EXPECT_EQ(gpu_role({1, 0, 0, 16 * gib}, writing_on(4)), GpuRole::none);
}

}  // namespace
}  // namespace aes_cluster
