#include "core/hints.hpp"

#include <gtest/gtest.h>

namespace aes_cluster {
namespace {

TEST(Remedies, ThatTheCommandLacksAreLeftOutOfAHint) {
  const ForeignOptions foreign{{"--resume", "--output", "--salvage"}, {"decrypt", "srun"}};
  for (const auto& [hint, shown] : std::initializer_list<std::pair<const char*, const char*>>{
           {"check the path", "check the path"},
           {"run it again with --resume", ""},
           {"wait, or choose another --output; only if none runs, delete it",
            "wait; only if none runs, delete it"},
           {"choose another --output, or wait", "wait"},
           {"wait; add --resume, or add --force", "wait; add --force"},
           {"add --resume; or drop --io", "drop --io"},
           {"use another copy; decrypt --salvage recovers the rest",
            "use another copy; decrypt --salvage recovers the rest"},
           {"use srun --output=log, or add --output-style", "use srun --output=log, or add --output-style"}})
    EXPECT_EQ(without_foreign_remedies(hint, foreign), shown);
}

}  // namespace
}  // namespace aes_cluster
