#include "pipeline/tuning.hpp"

#include <gtest/gtest.h>

namespace aes_cluster {
namespace {

std::uint64_t fragment_bytes(std::uint64_t job_bytes, const Resources& resources,
                             const LaneSettings& asked = {}) {
  const std::uint64_t unit = plain_unit_bytes(Mode::seal);
  const std::uint64_t units = job_bytes == unbounded ? unbounded : job_bytes / unit + 1;
  return tune(asked, Mode::seal, units, resources).fragment_units * unit;
}

TEST(Tuning, ShortSharesGetSmallerFragments) {
  const Resources eight{.cores = 2, .ranks = 8};
  EXPECT_EQ(fragment_bytes(64 * mib, eight), 512 * kib);
  EXPECT_EQ(fragment_bytes(512 * mib, eight), 512 * kib);
  EXPECT_EQ(fragment_bytes(gib, eight), mib);
  EXPECT_EQ(fragment_bytes(2 * gib, eight), 2 * mib);
  EXPECT_EQ(fragment_bytes(1024 * gib, eight), 2 * mib);
}

TEST(Tuning, APipeCountsAsALongShare) { EXPECT_EQ(fragment_bytes(unbounded, {.ranks = 8}), 2 * mib); }

TEST(Tuning, AShortShareChangesNeitherTheUsersChoiceNorDirectIo) {
  EXPECT_EQ(fragment_bytes(512 * mib, {.ranks = 8}, {.fragment_bytes = 2 * mib}), 2 * mib);
  EXPECT_EQ(fragment_bytes(512 * mib, {.ranks = 8, .direct_io = true}), 4 * mib);
}

}  // namespace
}  // namespace aes_cluster
