// What the verdicts on its entries make of a whole tree: the next manifest, and the report of an update.

#include "core/names.hpp"
#include "support.hpp"
#include "tree/reconcile.hpp"

namespace aes_cluster {
namespace {

// "a/" is a folder, "a?" is missing, and "a" is a file. "a+" is that file once it has grown.
Manifest tree_of(const Words& names, const std::string& header) {
  Manifest manifest;
  manifest.entries.emplace_back();
  for (std::string name : names) {
    const char mark = name.back();
    if (mark == '/' || mark == '?' || mark == '+') name.pop_back();
    const EntryKind kind = mark == '/'   ? EntryKind::folder
                           : mark == '?' ? EntryKind::missing
                                         : EntryKind::file;
    manifest.entries.push_back({.path = name,
                                .kind = kind,
                                .size = mark == '+' ? 2U : 0U,
                                .data = kind == EntryKind::file ? header : ""});
    if (kind == EntryKind::missing) manifest.complete = false;
  }
  return manifest;
}

class Reconciliations : public testing::Test {
 protected:
  // Every listed copy is sound, and no other name is taken.
  Reconciliation& reconciled(const Words& source, const Words& listed, const std::string& list = "") {
    work_ = {};
    work_.name = "data";
    work_.shape = Shape::plain_tree;
    for (const Entry& entry : tree_of(source, "new").entries) work_.add(entry);
    if (!list.empty())
      work_.selection = Selection(
          list, "/data", [](const std::string& /*path*/) { return true; }, "list");
    Published published = pair_up(work_, tree_of(listed, "old"));
    for (std::uint64_t i = 0; i < work_.size(); ++i) {
      const Entry* const old = published.listed_at(i);
      published.copies.push_back(old != nullptr && old->kind == work_.entry(i).kind ? Copy::sound
                                                                                    : Copy::absent);
    }
    return result_.emplace(work_, std::move(published), policy_);
  }

  // Each file with the header that it has, and "incomplete" at the end if the tree is.
  [[nodiscard]] Words next() const {
    const Manifest manifest = result_->next_manifest().value_or(work_.manifest);
    Words words;
    for (const Entry& entry : manifest.entries) {
      if (entry.path.empty()) continue;
      words.push_back(entry.path + (entry.is_file()                   ? "=" + entry.data
                                    : entry.kind == EntryKind::folder ? "/"
                                                                      : "?"));
    }
    if (!manifest.complete) words.emplace_back("incomplete");
    return words;
  }

  [[nodiscard]] Words changes() const {
    Words words;
    for (const TreeChange& change : result_->changes(true))
      words.push_back(name_of(change.kind) + " " + change.path);
    return words;
  }

  void fail(const std::string& path) {
    work_.fail(work_.manifest.index_by_path().at(path), Error(ExitCode::failure, "it could not be read"));
  }

  Policy policy_{.goal = Goal::update, .output = "data.enc"};
  WorkList work_;
  std::optional<Reconciliation> result_;
};

TEST_F(Reconciliations, OfAnUnchangedTreeHaveNothingToDo) {
  EXPECT_TRUE(reconciled({"a", "d/", "d/b"}, {"a", "d/", "d/b"}).changes_nothing());
  EXPECT_TRUE(std::ranges::all_of(work_.items, &Item::skipped));
  EXPECT_EQ(changes(), Words{});
}

TEST_F(Reconciliations, KeepWhatIsGoneUnlessAsked) {
  EXPECT_TRUE(reconciled({"a"}, {"a", "b"}).changes_nothing());
  EXPECT_EQ(changes(), Words{"keep b"});

  policy_.deletes = true;
  EXPECT_FALSE(reconciled({"a+", "c"}, {"a", "d/", "d/b"}).changes_nothing());
  EXPECT_EQ(changes(), (Words{"change a", "add c", "delete d", "delete d/b"}));
  EXPECT_EQ(next(), (Words{"a=new", "c=new"}));
}

TEST_F(Reconciliations, DeleteNothingOnceAnythingHasFailed) {
  policy_.deletes = true;
  Reconciliation& update = reconciled({"a+", "c", "x/", "x/y"}, {"a", "b", "x"});
  EXPECT_FALSE(update.call_off_deletions());
  fail("a");
  fail("c");
  EXPECT_TRUE(update.call_off_deletions());
  EXPECT_EQ(next(), (Words{"a=old", "c?", "x=old", "b=old", "incomplete"}));
}

TEST_F(Reconciliations, ReadUnchangedCopiesOnlyForChecksumsThatWillBeListed) {
  policy_.authenticates_all = true;
  reconciled({"a", "b"}, {"a", "b"});
  EXPECT_EQ(work_.items[1].action, Action::authenticate);
  reconciled({"a", "b/"}, {"a", "b"});
  EXPECT_EQ(work_.items[1].action, Action::skip);
  EXPECT_EQ(next(), (Words{"a=old", "b=old", "incomplete"}));
}

TEST_F(Reconciliations, WithAListDeleteOnlyWhatItNames) {
  policy_.deletes = true;
  reconciled({}, {"d/", "d/a", "d/b", "e"}, "d/a\n");
  EXPECT_EQ(changes(), Words{"delete d/a"});
  EXPECT_EQ(next(), (Words{"d/", "d/b=old", "e=old"}));
}

TEST_F(Reconciliations, WithAListDoNotCallAnIncompleteTreeWhole) {
  for (const Goal goal : {Goal::resume, Goal::update}) {
    policy_.goal = goal;
    reconciled({"a"}, {"a?", "b?", "c"}, "a\n");
    EXPECT_EQ(next(), (Words{"a=new", "b?", "c=old", "incomplete"}));
    reconciled({"a", "b", "c"}, {"a?", "b?", "c"});
    EXPECT_EQ(next(), (Words{"a=new", "b=new", "c=old"}));
  }
}

TEST_F(Reconciliations, NoteTheListUnderWhichAFolderFailed) {
  policy_.goal = Goal::resume;
  for (const auto& [listed, is_noted] : {std::pair(Words{}, true), {Words{"d?"}, false}}) {
    const Reconciliation& job = reconciled({"d/", "d/a"}, listed, "d/a\n");
    fail("d");
    EXPECT_EQ(job.next_manifest().value().entries.at(1).data, is_noted ? work_.selection.digest() : "");
  }
}

TEST_F(Reconciliations, ForgetWhatWasNeverEncryptedAndIsGone) {
  policy_.goal = Goal::resume;
  EXPECT_EQ(reconciled({"a"}, {"a", "b?"}).warnings(),
            Words{"warning: data/b: was never encrypted, and is gone"});
  EXPECT_EQ(next(), Words{"a=old"});
}

TEST_F(Reconciliations, OfAResumeKeepTheOnlyCopyOfWhatAFileHeld) {
  policy_.goal = Goal::resume;
  reconciled({"a+"}, {"a", "b?"});
  ASSERT_EQ(work_.failures.size(), 1U);
  EXPECT_EQ(work_.failures[0].kind(), ErrorKind::changed);
  EXPECT_EQ(next(), (Words{"a=old", "incomplete"}));
  EXPECT_ERROR(reconciled({"a/"}, {"a"}), 4, "another kind of file");
}

TEST_F(Reconciliations, ReplaceAFileThatFailsItsProofOnlyWhereThatLosesNothing) {
  const Error differs(ErrorKind::cannot_resume, "data/a", "it has changed", "");
  const Error unreadable = file_error("data/a", "read it", EIO);
  for (const auto& [goal, force, replaces] : {std::tuple(Goal::resume, false, false),
                                              {Goal::resume, true, true},
                                              {Goal::update, false, true},
                                              {Goal::restore, true, false}}) {
    policy_ = {.goal = goal, .force = force};
    const Reconciliation& job = reconciled({"a"}, {"a"});
    EXPECT_EQ(!job.refusal_to_replace(1, differs), replaces);
    EXPECT_TRUE(job.refusal_to_replace(1, unreadable));
  }
}

TEST_F(Reconciliations, FollowARenameThatChangesOnlyCaseOnADiskThatIgnoresIt) {
  policy_.ignores_case = true;
  Reconciliation& update = reconciled({"a", "d/", "d/b+"}, {"A", "D/", "D/b", "kept"});
  EXPECT_EQ(next(), (Words{"a=new", "d/", "d/b=new", "kept=old"}));
  EXPECT_TRUE(update.deletions().empty());
  fail("d/b");
  EXPECT_TRUE(update.call_off_deletions());
  EXPECT_EQ(next(), (Words{"a?", "d?", "A=old", "D/", "D/b=old", "kept=old", "incomplete"}));
}

TEST_F(Reconciliations, DisplaceWhatIsNotMerelyRenamedOnlyWithDelete) {
  policy_.ignores_case = true;
  EXPECT_ERROR(reconciled({"a+"}, {"A"}), 1, "is taken by the copy of data/A");
  EXPECT_ERROR(reconciled({"d/"}, {"D/", "D/only"}), 1, "is taken by the copy of data/D/only");
  policy_.deletes = true;
  EXPECT_EQ(reconciled({"a+", "d/"}, {"A", "D/", "D/only"}).deletions().size(), 2U);
  EXPECT_EQ(next(), (Words{"a=new", "d/"}));
}

TEST_F(Reconciliations, GiveNoNameToTwoEntries) {
  EXPECT_ERROR(reconciled({"a", "a.enc/"}, {}), 2, "would collide");
  EXPECT_ERROR(reconciled({"a.enc/"}, {"a"}), 1, "is taken by the copy of data/a");

  policy_.ignores_case = true;
  reconciled({"A", "a"}, {"a"});
  ASSERT_EQ(work_.failures.size(), 1U);
  EXPECT_EQ(work_.failures[0].kind(), ErrorKind::collision);
  EXPECT_EQ(next(), (Words{"A?", "a=old", "incomplete"}));
}

}  // namespace
}  // namespace aes_cluster
