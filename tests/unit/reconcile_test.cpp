// The verdict on one entry, for each state of its original, its published copy and the manifest.

#include "tree/reconcile.hpp"

#include <sstream>

#include "support.hpp"

namespace aes_cluster {
namespace {

// The originals. Each but the first three is the listed file or link with one thing changed.
const std::map<std::string, Entry>& entries() {
  static const std::map<std::string, Entry> all = [] {
    const Entry file{"a", EntryKind::file, 0644, 1, 1, 10, {100, 0}, {200, 0}, "header"};
    std::map<std::string, Entry> named{
        {"file", file},
        {"folder", {"a", EntryKind::folder, 0755, 1, 1, 0, {100, 0}, {200, 0}, ""}},
        {"link", {"a", EntryKind::link, 0777, 1, 1, 0, {100, 0}, {200, 0}, "here"}},
        {"missing", Entry::from("a", EntryKind::missing, {})}};
    (named["longer"] = file).size = 11;
    (named["newer"] = file).modified.tv_nsec = 1;
    (named["chmodded"] = file).mode = 0600;
    (named["chowned"] = file).owner = 2;
    (named["new_ctime"] = file).changed.tv_sec = 201;
    (named["new_inode"] = file).inode = 7;
    (named["relinked"] = named["link"]).data = "there";
    (named["newer_folder"] = named["folder"]).modified.tv_sec = 101;
    return named;
  }();
  return all;
}

const std::vector<std::pair<std::string, Policy>> policies{
    {"resume", {.goal = Goal::resume}},
    {"resume --force", {.goal = Goal::resume, .force = true}},
    {"update", {.goal = Goal::update}},
    {"update --force", {.goal = Goal::update, .force = true}},
    {"update --delete", {.goal = Goal::update, .deletes = true}},
    {"update --checksums", {.goal = Goal::update, .authenticates_all = true}}};

const std::map<std::string, Copy> copies{
    {"absent", Copy::absent}, {"sound", Copy::sound}, {"other", Copy::other}};

// A refusal is written with a ! before it.
std::string word_for(Verdict verdict) {
  const std::array actions{"add",    "change", "touch",  "compare", "auth",
                           "accept", "keep",   "remove", "forget",  "skip"};
  const std::array refusals{"", "!in_the_way", "!changed", "!kind", "!both_gone"};
  return verdict.refusal != Refusal::none ? refusals.at(static_cast<std::size_t>(verdict.refusal))
                                          : actions.at(static_cast<std::size_t>(verdict.action));
}

Facts facts_of(const std::string& original, const std::string& listed, Copy copy) {
  const bool is_wanted = entries().contains(original);
  return {.original = is_wanted            ? Original::wanted
                      : original == "gone" ? Original::gone
                                           : Original::left_out,
          .source = is_wanted ? &entries().at(original) : nullptr,
          .listed = listed == "none" ? nullptr : &entries().at(listed),
          .copy = copy};
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> words;
  std::istringstream stream(text);
  for (std::string word; std::getline(stream, word, separator);) {
    if (!word.empty()) words.push_back(word);
  }
  return words;
}

// The first three columns may each name several states. The others are the policies, in the order above.
constexpr const char* table = R"(
file,longer,newer,chmodded,chowned,new_ctime,new_inode  none,missing  absent  add add add add add add
file,longer,newer,chmodded,chowned,new_ctime,new_inode  none,missing  sound,other  !in_the_way add !in_the_way add !in_the_way !in_the_way
folder,newer_folder,link,relinked  none,missing  absent,sound,other  add add add add add add

file                    file  sound         compare     compare  skip    skip    skip    auth
new_ctime,new_inode     file  sound         compare     compare  compare compare compare compare
newer,chmodded,chowned  file  sound         compare     compare  change  change  change  change
longer                  file  sound         !changed    change   change  change  change  change
file,longer,newer,chmodded,chowned,new_ctime,new_inode  file  absent  change      change  change change change change
file,longer,newer,chmodded,chowned,new_ctime,new_inode  file  other   !in_the_way change  change change change change

folder               folder  sound               touch touch  accept accept accept accept
folder               folder  absent,other        touch touch  touch  touch  touch  touch
newer_folder         folder  absent,sound,other  touch touch  touch  touch  touch  touch
link                 link    sound               touch touch  accept accept accept accept
link                 link    absent,other        touch touch  touch  touch  touch  touch
relinked             link    absent,sound,other  touch touch  change change change change

folder,newer_folder,link,relinked  file    absent,sound,other  !kind !kind  !kind  !kind  change !kind
link,relinked                      folder  absent,sound,other  !kind !kind  !kind  !kind  change !kind
folder,newer_folder                link    absent,sound,other  !kind !kind  change change change change
file,longer,newer,chmodded,chowned,new_ctime,new_inode  folder  absent       !kind !kind  !kind       !kind  change      !kind
file,longer,newer,chmodded,chowned,new_ctime,new_inode  folder  sound,other  !kind !kind  !kind       !kind  !in_the_way !kind
file,longer,newer,chmodded,chowned,new_ctime,new_inode  link    absent       !kind !kind  change      change change      change
file,longer,newer,chmodded,chowned,new_ctime,new_inode  link    sound,other  !kind !kind  !in_the_way change !in_the_way !in_the_way

left_out  none,missing,folder,link  absent,sound,other  skip skip  skip skip skip skip
left_out  file                      sound               skip skip  skip skip skip auth
left_out  file                      absent,other        skip skip  !both_gone !both_gone !both_gone !both_gone

gone  none,missing  absent,sound,other  forget     forget      forget forget forget forget
gone  folder,link   absent,sound,other  keep       keep        keep   keep   remove keep
gone  file          sound               auth       auth        keep   keep   remove auth
gone  file          absent,other        !both_gone !both_gone  !both_gone !both_gone remove !both_gone
)";

TEST(Verdicts, FollowTheTableWhichHasEveryState) {
  std::set<std::string> seen;
  for (const std::string& line : split(table, '\n')) {
    const std::vector<std::string> row = split(line, ' ');
    ASSERT_EQ(row.size(), 3 + policies.size()) << line;
    for (const std::string& original : split(row[0], ',')) {
      for (const std::string& listed : split(row[1], ',')) {
        for (const std::string& copy : split(row[2], ',')) {
          const std::string state = original + ", listed as " + listed + ", copy " + copy;
          EXPECT_TRUE(seen.insert(state).second) << "twice: " << state;
          for (std::size_t i = 0; i < policies.size(); ++i) {
            EXPECT_EQ(word_for(reconcile(facts_of(original, listed, copies.at(copy)), policies[i].second)),
                      row[3 + i])
                << state << ", under " << policies[i].first;
          }
        }
      }
    }
  }
  constexpr std::size_t originals = 13;
  constexpr std::size_t listings = 5;
  EXPECT_EQ(seen.size(), originals * listings * copies.size());
}

TEST(Verdicts, OfARestoreReplaceNothingEvenByForce) {
  const std::vector<std::vector<std::string>> rows{{"file", "add", "compare", "!in_the_way"},
                                                   {"folder", "add", "accept", "!in_the_way"},
                                                   {"link", "add", "accept", "!in_the_way"},
                                                   {"left_out", "skip", "skip", "skip"}};
  for (const bool force : {false, true}) {
    for (const auto& row : rows) {
      for (const Copy copy : {Copy::absent, Copy::sound, Copy::other}) {
        EXPECT_EQ(
            word_for(reconcile(facts_of(row[0], "none", copy), {.goal = Goal::restore, .force = force})),
            row.at(1 + static_cast<std::size_t>(copy)));
      }
    }
  }
}

TEST(Verdicts, OfAnUpdateReadACopyThatIsInDoubt) {
  Entry doubted = entries().at("file");
  doubted.is_doubted = true;
  for (const char* original : {"file", "left_out", "gone"}) {
    Facts facts = facts_of(original, "file", Copy::sound);
    facts.listed = &doubted;
    EXPECT_EQ(word_for(reconcile(facts, {.goal = Goal::update})), "auth") << original;
  }
}

TEST(Verdicts, NeverDeleteAFolderThatHoldsWhatIsLeftOut) {
  for (const auto& [original, expected] : {std::pair("gone", "skip"), {"file", "!kind"}, {"link", "!kind"}}) {
    Facts facts = facts_of(original, "folder", Copy::absent);
    facts.must_stay = true;
    EXPECT_EQ(word_for(reconcile(facts, {.goal = Goal::update, .force = true, .deletes = true})), expected);
  }
}

}  // namespace
}  // namespace aes_cluster
