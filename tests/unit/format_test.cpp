#include "format/format.hpp"

#include "format/journal.hpp"
#include "support.hpp"

namespace aes_cluster {
namespace {

TEST(Cobblestone, CommitsToKeyAndContextWithANewSaltEachTime) {
  const Key key(seeded_bytes(32, 1));
  const Message message = make_cobblestone(key, "run 7")->begin();
  EXPECT_NE(make_cobblestone(key, "run 7")->begin().header, message.header);
  const Cipher joined =
      make_cobblestone(key, "run 7")->join(message.header, Direction::decrypt, "f").plan.cipher;
  EXPECT_EQ(to_hex(joined.key.bytes()), to_hex(message.plan.cipher.key.bytes()));
  EXPECT_ERROR(make_cobblestone(key, "run 8")->join(message.header, Direction::decrypt, "f"), 3, "context");
  EXPECT_ERROR(make_cobblestone(Key(32), "run 7")->join(message.header, Direction::decrypt, "f"), 3, "key");
  EXPECT_ERROR(make_cobblestone(key, "run 7")->join(message.header.substr(0, 55), Direction::decrypt, "f"), 4,
               "truncated");
}

TEST(Cobblestone, EndsAt2To38Chunks) {
  Plan plan = make_cobblestone(Key(16), "")->begin().plan;
  set_input_size(plan, (std::uint64_t{1} << 52) - 1, "f");
  EXPECT_EQ(plan.units().end, std::uint64_t{1} << 38);
  EXPECT_ERROR(set_input_size(plan, std::uint64_t{1} << 52, "f"), 2, "too large");
}

TEST(Journals, ComeBackWholeOrNotAtAll) {
  const Key key(seeded_bytes(32, 2));
  const Journal journal{
      "00ff", {{"format", "raw"}}, std::string("\0\xff", 2), "stamp", RangeSet({5, std::uint64_t{1} << 40})};
  const std::string text = write_journal(journal, key);
  EXPECT_EQ(parse_journal(text, key, "j"), journal);
  EXPECT_ERROR(parse_journal(text, Key(32), "j"), 3, "another key");
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::string changed = text;
    changed[i] ^= 1;
    EXPECT_THROW(parse_journal(changed, key, "j"), Error) << i;
    EXPECT_THROW(parse_journal(text.substr(0, i), key, "j"), Error) << i;
  }
  EXPECT_FALSE(is_journal_of_another_version(text));
  EXPECT_TRUE(is_journal_of_another_version(sign_journal("aes_cluster journal 2\n{}\n", key)));
}

// About one random start in 100,000 looks like an OpenPGP message.
TEST(Salts, NeverMakeAFileLookLikeAnotherPrograms) {
  for (int i = 0; i < 500'000; ++i) ASSERT_FALSE(recognise_foreign_file(new_salt()));
}

}  // namespace
}  // namespace aes_cluster
