#include "cli/core_use.hpp"

#include "support.hpp"

namespace aes_cluster {
namespace {

CoreUse bound_rank(const std::string& host, double busy_cores) { return {host, true, 2, 4, busy_cores}; }

TEST(OneCoreNote, NamesTheRankThatKeptItsCoreBusy) {
  const std::string note = one_core_note({bound_rank("a", 0.3), bound_rank("b", 0.95)}, gib).value_or("");
  EXPECT_TRUE(note.starts_with("rank 1 was bound to one core")) << note;
}

TEST(OneCoreNote, IsLeftOutWhereMoreCoresWouldNotHelpOrAreNotThere) {
  EXPECT_EQ(one_core_note({bound_rank("a", 0.5)}, gib), std::nullopt);
  EXPECT_EQ(one_core_note({bound_rank("a", 1)}, mib), std::nullopt);
  EXPECT_EQ(one_core_note({bound_rank("a", 1), bound_rank("a", 1)}, gib), std::nullopt);
  EXPECT_EQ(one_core_note({{"a", false, 2, 4, 2}}, gib), std::nullopt);
}

}  // namespace
}  // namespace aes_cluster
