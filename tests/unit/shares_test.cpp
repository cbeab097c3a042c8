#include "job/shares.hpp"

#include "format/part_layout.hpp"
#include "support.hpp"

namespace aes_cluster {
namespace {

Plan sealing(std::uint64_t bytes) { return cobblestone_layout(Direction::encrypt, bytes); }
Plan opening(std::uint64_t bytes) { return cobblestone_layout(Direction::decrypt, bytes); }
Plan raw(std::uint64_t bytes) { return {.cipher = {Mode::ctr, {}}, .input_bytes = bytes}; }
Plan within(Plan plan, Range window) {
  plan.window = window;
  return plan;
}

OutputLayout layout_of(const std::vector<Plan>& plans, std::uint64_t stripe_bytes = 0,
                       std::uint64_t part_units = unbounded) {
  return {[plans](std::uint64_t index) { return plans.at(index); }, stripe_bytes, part_units};
}

// The bytes that these units give, as far as they lie within `limits`.
RangeSet bytes_of_units(const Plan& plan, const RangeSet& units, Range limits = {0, unbounded}) {
  RangeSet bytes;
  for (const Range run : units.ranges()) bytes.add(overlap(plan.fragment(run).output, limits));
  return bytes;
}

// Checks that each unit of the item has one owner and each byte one writer, and that the writers meet at
// multiples of `alignment` within a file.
void check_item(const ItemUnits& item, const std::vector<Share>& shares, const OutputLayout& layout,
                std::uint64_t alignment) {
  const Plan plan = layout.plan_of(item.index);
  const PartEnds ends = layout.part_units == unbounded ? PartEnds{plan.output_size()}
                                                       : part_ends(layout.part_units, plan.output_size());
  RangeSet units;
  RangeSet bytes;
  std::uint64_t unit_count = 0;
  std::uint64_t byte_count = 0;
  for (const Share& share : shares) {
    if (share.index != item.index) continue;
    const RangeSet written = bytes_of_units(plan, share.units_with_straddling(), share.output);
    units.add(share.units);
    bytes.add(written);
    unit_count += share.units.size();
    byte_count += written.size();
    for (const std::uint64_t cut : {share.output.begin, share.output.end}) {
      if (cut == unbounded) continue;
      const auto part = static_cast<std::size_t>(std::ranges::upper_bound(ends, cut) - ends.begin());
      ASSERT_LT(part, ends.size());
      ASSERT_EQ((cut - part_start(ends, part)) % alignment, 0U) << cut;
    }
    if (!share.straddling) continue;
    const Range straddling = plan.fragment({*share.straddling, *share.straddling + 1}).output;
    ASSERT_LT(straddling.begin, share.output.begin);
    ASSERT_GT(straddling.end, share.output.begin);
    ASSERT_LE(straddling.end, share.output.end);
  }
  ASSERT_EQ(units, item.units);
  ASSERT_EQ(unit_count, units.size());
  ASSERT_EQ(bytes, bytes_of_units(plan, item.units));
  ASSERT_EQ(byte_count, bytes.size());
}

// Returns all the ranks' shares.
std::vector<Share> check_shares(const std::vector<ItemUnits>& all, unsigned ranks, const OutputLayout& layout,
                                std::uint64_t alignment) {
  std::vector<Share> shares;
  for (unsigned rank = 0; rank < ranks; ++rank)
    std::ranges::move(striped_shares(all, rank, ranks, layout), std::back_inserter(shares));
  for (const ItemUnits& item : all) check_item(item, shares, layout, alignment);
  return shares;
}

std::vector<ItemUnits> all_of(const Plan& plan) { return {{0, RangeSet(plan.units())}}; }

TEST(Shares, TheAlignmentFitsTheShareAndTheStripe) {
  EXPECT_EQ(cut_alignment(64 * kib - 1, 0), 64 * kib);
  EXPECT_EQ(cut_alignment(64 * kib, 0), 64 * kib);
  EXPECT_EQ(cut_alignment(mib - 1, 0), 512 * kib);
  EXPECT_EQ(cut_alignment(100 * mib, 0), mib);
  EXPECT_EQ(cut_alignment(gib, 0), 4 * mib);
  EXPECT_EQ(cut_alignment(100 * gib, 0), 16 * mib);
  EXPECT_EQ(cut_alignment(100 * gib, 3 * mib), 3 * mib);
  EXPECT_EQ(cut_alignment(5 * mib, 64 * mib), 4 * mib);
  EXPECT_EQ(cut_alignment(100 * mib, 12 * kib), 72 * kib);
  EXPECT_EQ(cut_alignment(100 * mib, 100001), mib);
}

TEST(Shares, BothRanksComputeTheChunkAtTheSeam) {
  const Plan plan = sealing(4 * mib);
  const std::vector<Share> shares = check_shares(all_of(plan), 2, layout_of({plan}), mib);
  ASSERT_EQ(shares.size(), 2U);
  // Chunk 127 lies from byte 2,082,856 to byte 2,099,256.
  EXPECT_EQ(shares[0].units, RangeSet({0, 128}));
  EXPECT_EQ(shares[0].output, (Range{0, 2 * mib}));
  EXPECT_EQ(shares[0].straddling, std::nullopt);
  EXPECT_EQ(shares[1].units, RangeSet({128, 257}));
  EXPECT_EQ(shares[1].output, (Range{2 * mib, unbounded}));
  EXPECT_EQ(shares[1].straddling, 127U);
}

TEST(Shares, EveryRankGetsWholeStripesOfEveryKindOfOutput) {
  for (unsigned ranks = 2; ranks <= 7; ++ranks) {
    for (const std::uint64_t size : {8 * mib - 1, 8 * mib, 8 * mib + 1, 9 * mib + 12345, 300 * mib}) {
      for (const Plan& plan :
           {sealing(size), opening(size), raw(size), within(opening(size), {777, size - 5}),
            within(raw(size), {chunk_bytes + 3, unbounded})}) {
        SCOPED_TRACE(testing::Message() << ranks << " ranks, " << plan.output_size() << " bytes");
        EXPECT_EQ(check_shares(all_of(plan), ranks, layout_of({plan}), mib).size(), ranks);
        EXPECT_EQ(check_shares(all_of(plan), ranks, layout_of({plan}, 192 * kib), 192 * kib).size(), ranks);
      }
    }
  }
}

TEST(Shares, OfSmallJobsNeverMeetInAPageAndUseEveryRankThatCanHaveOne) {
  for (std::uint64_t size = 0; size < 5 * mib; size += 9001) {
    const Plan plan = sealing(size);
    const std::size_t shares = check_shares(all_of(plan), 4, layout_of({plan}), 64 * kib).size();
    EXPECT_TRUE(plan.units().size() < 16 || shares == 4) << size;
  }
}

TEST(Shares, CountStripesFromTheStartOfEachPart) {
  const Plan plan = sealing(20 * mib + 5);
  for (const std::uint64_t part_units : {1U, 43U, 64U, 65U, 200U, 640U, 1280U, 5000U}) {
    for (unsigned ranks = 2; ranks <= 9; ++ranks) {
      SCOPED_TRACE(testing::Message() << ranks << " ranks, parts of " << part_units);
      EXPECT_EQ(check_shares(all_of(plan), ranks, layout_of({plan}, 0, part_units), mib).size(), ranks);
    }
  }
}

TEST(Shares, CoverWhatAStoppedJobLeftOfATree) {
  std::mt19937_64 random(3);
  int only_straddling = 0;
  for (int round = 0; round < 3000; ++round) {
    std::vector<Plan> plans;
    std::vector<ItemUnits> all;
    for (std::uint64_t index = 0, files = 1 + random() % 4; index < files; ++index) {
      const std::uint64_t size = mib + random() % 64 * chunk_bytes + random() % 2 * (random() % chunk_bytes);
      plans.push_back(round % 3 == 0 ? opening(size) : sealing(size));
      RangeSet written;
      for (std::uint64_t runs = random() % 6; runs > 0; --runs) {
        const std::uint64_t begin = random() % 128;
        written.add({begin, begin + random() % 12});
      }
      all.push_back({index, written.missing_from(plans.back().units())});
    }
    SCOPED_TRACE(round);
    const auto ranks = static_cast<unsigned>(2 + random() % 30);
    for (const Share& share : check_shares(all, ranks, layout_of(plans), 64 * kib))
      only_straddling += share.units.empty() ? 1 : 0;
    if (HasFailure()) return;
  }
  EXPECT_GT(only_straddling, 0);
}

}  // namespace
}  // namespace aes_cluster
