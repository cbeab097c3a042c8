#include "format/plan.hpp"

#include <set>

#include "core/units.hpp"
#include "format/format.hpp"
#include "pipeline/schedule.hpp"
#include "support.hpp"

namespace aes_cluster {
namespace {

std::set<std::uint64_t> members_of(const RangeSet& set) {
  std::set<std::uint64_t> members;
  for (const Range range : set.ranges()) {
    for (std::uint64_t i = range.begin; i < range.end; ++i) members.insert(i);
  }
  return members;
}

TEST(RangeSets, AgreeWithASetOfNumbers) {
  std::mt19937_64 random(5);
  RangeSet set;
  std::set<std::uint64_t> model;
  for (int round = 0; round < 60; ++round) {
    const std::uint64_t begin = random() % 300;
    const Range range{begin, begin + random() % 9};
    set.add(range);
    model.merge(members_of(RangeSet(range)));
    ASSERT_EQ(members_of(set), model);
    ASSERT_EQ(set.size(), model.size());
    const std::set<std::uint64_t> missing = members_of(set.missing_from({20, 280}));
    for (std::uint64_t i = 0; i < 310; ++i)
      ASSERT_EQ(missing.contains(i), i >= 20 && i < 280 && !model.contains(i));

    RangeSet rejoined;
    for (std::uint64_t rank = 0; rank < 7; ++rank) {
      const RangeSet share = set.members(share_of(set.size(), rank, 7));
      ASSERT_LE(share.size(), divide_up(set.size(), 7));
      ASSERT_GE(share.size(), set.size() / 7);
      rejoined.add(share);
    }
    ASSERT_EQ(rejoined, set);
  }
}

TEST(Plans, PutChunksWhereTheStandardDoes) {
  const std::uint64_t chunk = (std::uint64_t{1} << 22) + 3;  // past 2^36 bytes
  const Plan plan{.cipher = {Mode::seal, {}}, .output_start = 56, .input_bytes = (chunk + 2) * 16384};
  EXPECT_EQ(plan.units(), (Range{0, chunk + 3}));
  const Fragment middle = plan.fragment({chunk, chunk + 2});
  EXPECT_EQ(middle.input, (Range{chunk * 16384, (chunk + 2) * 16384}));
  EXPECT_EQ(middle.output, (Range{56 + chunk * 16400, 56 + (chunk + 2) * 16400}));
  EXPECT_FALSE(middle.task.last);
  const Fragment last = plan.fragment({chunk + 2, chunk + 3});
  EXPECT_TRUE(last.task.last && last.input.empty());
  EXPECT_EQ(last.output.size(), 16U);
}

TEST(Plans, KnowACutMessageByItsLength) {
  for (const std::uint64_t rest : {0U, 1U, 15U, 16U, 16399U}) {
    const Plan plan{.cipher = {Mode::open, {}}, .input_start = 56, .input_bytes = 2 * 16400 + rest};
    EXPECT_EQ(plan.truncated(), rest < 16) << rest;
    EXPECT_EQ(plan.output_size(), 2 * 16384 + (rest < 16 ? 0 : rest - 16)) << rest;
  }
}

TEST(Plans, TakeOnlyTheChunksOfAWindow) {
  const Plan plan{
      .cipher = {Mode::open, {}}, .input_start = 56, .input_bytes = 9 * 16400 + 16, .window = {16390, 49152}};
  EXPECT_EQ(plan.units(), (Range{1, 3}));
  EXPECT_EQ(plan.fragment({1, 2}).skipped, 6U);
  EXPECT_EQ(plan.fragment({1, 2}).output, (Range{0, 16378}));
  EXPECT_EQ(plan.fragment({2, 3}).output, (Range{16378, 32762}));
}

TEST(Schedules, DealEveryUnitOnceAndKeepLanesInPartsOfTheirOwn) {
  RangeSet units({3, 95});
  units.add({120, 131});
  Schedule schedule(units, 10);
  RangeSet dealt;
  std::uint64_t total = 0;
  std::set<std::uint64_t> first_parts;
  for (unsigned turn = 0; const auto fragment = schedule.next(turn % 3, 4); ++turn) {
    EXPECT_LE(fragment->size(), 4U);
    EXPECT_EQ(fragment->begin / 10, (fragment->end - 1) / 10);
    if (turn < 3) first_parts.insert(fragment->begin / 10);
    dealt.add(*fragment);
    total += fragment->size();
  }
  EXPECT_EQ(dealt, units);
  EXPECT_EQ(total, units.size());
  EXPECT_EQ(first_parts.size(), 3U);
}

TEST(Plans, KnowTheEndOfASealedMessageFromItsOffsetAlone) {
  const Plan of_pipe = cobblestone_layout(Direction::encrypt, 0);
  EXPECT_FALSE(of_pipe.sealing_ends_at(cobblestone_header_bytes));
  for (const std::uint64_t size : {std::uint64_t{0}, chunk_bytes - 1, chunk_bytes, 3 * chunk_bytes + 1}) {
    const Plan plan = cobblestone_layout(Direction::encrypt, size);
    for (std::uint64_t end = 1; end <= plan.units().end; ++end)
      EXPECT_EQ(of_pipe.sealing_ends_at(plan.fragment({0, end}).output.end), end == plan.units().end) << size;
  }
  EXPECT_FALSE(cobblestone_layout(Direction::decrypt, 5).sealing_ends_at(5));
}

TEST(Sizes, AreInPowersOf1024) {
  for (const char* text : {"16M", "16m", "16MiB", "16 MB", " 16384k ", "16777216", "16777216B"})
    EXPECT_EQ(parse_size(text, "--x"), 16 * mib) << text;
  EXPECT_EQ(parse_size("4g", "--x"), 4 * gib);
  for (const char* text : {"", "M", "-1", "1.5G", "1e3", "16Q", "0x10", "1,000", "16MM"})
    EXPECT_ERROR(parse_size(text, "--x"), 2, "is not a size");
  for (const char* text : {"8192P", "9223372036854775808", "99999999999999999999999"})
    EXPECT_ERROR(parse_size(text, "--x"), 2, "too large");
  EXPECT_EQ(parse_range("1k:5", "--x"), (Range{1024, 1029}));
  EXPECT_ERROR(parse_range("1-5", "--x"), 2, "not a range");
}

}  // namespace
}  // namespace aes_cluster
