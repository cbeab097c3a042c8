#pragma once

// Decides what a job does about each entry of a tree, from the source, the published manifest and the
// published copy. Nothing here reads or writes a file.

#include <set>

#include "tree/name_collisions.hpp"
#include "tree/work_list.hpp"

namespace aes_cluster {

// Why a job adds to a tree that is there already. A fresh job is any of these with nothing published.
enum class Goal : std::uint8_t {
  resume,   // to complete an encrypted tree. Every published file is read, and none is ever deleted
  update,   // to bring one up to date. A file whose size and times are as the manifest has them is not read
  restore,  // to decrypt into a folder. It has no manifest, and nothing in it is ever replaced
};

struct Policy {
  Goal goal = Goal::resume;
  bool force = false;
  bool deletes = false;
  // An update reads even the copies that it leaves alone. Otherwise a new list of checksums would vouch for
  // whatever damage they have taken since the last.
  bool authenticates_all = false;
  bool ignores_case = false;  // the output's file system does
  Path output{};              // for errors

  // Whether a published file that turns out to differ from its original may be written again.
  [[nodiscard]] bool replaces() const { return goal == Goal::update || (goal == Goal::resume && force); }
};

// ---- One entry

enum class Original : std::uint8_t {
  wanted,
  left_out,  // it is not selected, or it has failed
  gone,
};

// What the published tree has under an entry's name.
enum class Copy : std::uint8_t {
  absent,
  sound,  // it looks like what the manifest lists or, in a restore, like the entry
  other,
};

struct Facts {
  Original original = Original::wanted;
  const Entry* source = nullptr;  // for an original that is wanted
  const Entry* listed = nullptr;  // in the published manifest, if it is
  Copy copy = Copy::absent;
  bool must_stay = false;     // the listed folder holds something that is left out
  bool is_displaced = false;  // it is gone, and another entry takes its name in the output
};

enum class Refusal : std::uint8_t {
  none,
  in_the_way,  // something unknown has its name
  changed,     // the published file may be the only copy of what the original held before
  other_kind,  // a file has become a folder, or the like
  both_gone,   // the job has neither an original nor a sound copy
};

struct Verdict {
  Action action;
  Refusal refusal = Refusal::none;
  bool operator==(const Verdict&) const = default;
};

Verdict reconcile(const Facts& facts, const Policy& policy);

// ---- A whole tree

// What is published, by the numbers of the work list's entries. Both vectors may be empty.
struct Published {
  std::vector<std::optional<Entry>> listed;
  std::vector<Copy> copies;
  std::uint64_t sources = unbounded;  // the entries from here on are in the manifest alone
  bool complete = true;
  bool is_outdated = false;  // its manifest must be written again, even if no entry has changed

  [[nodiscard]] const Entry* listed_at(std::uint64_t index) const {
    return index < listed.size() && listed[index] ? &*listed[index] : nullptr;
  }
};

// The names of a tree's own files depend on which of these folders it has.
bool keeps_a_name_taken(const Entry& entry);

// Finds each of a manifest's entries in the list, or adds it there. The caller then looks at the copies.
Published pair_up(WorkList& work, Manifest manifest);

// What --update does to an entry, in the words of its report.
struct TreeChange {
  enum class Kind : std::uint8_t { add, change, compare, remove, keep };
  Kind kind{};
  std::string path;

  static auto fields(auto& self) { return std::tie(self.kind, self.path); }
};

constexpr std::array<std::string_view, 5> names_of(TreeChange::Kind /*kind*/) {
  return {"add", "change", "compare", "delete", "keep"};
}

// What a job does to a tree. It touches no file, so a dry run shows exactly this.
class Reconciliation {
 public:
  // Gives each item of the list its action, or fails it. The list must outlive this.
  Reconciliation(WorkList& work, Published published, Policy policy);

  [[nodiscard]] const Policy& policy() const { return policy_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  // The listed entries that the job is to delete, apart from those that only change the case of a name.
  [[nodiscard]] std::vector<const Entry*> deletions() const;
  // A folder that was a mount point and no longer is, and of whose entries the job would delete or replace
  // some.
  [[nodiscard]] std::optional<std::uint64_t> endangered_mount() const;
  [[nodiscard]] const Published& published() const { return published_; }

  // A published file has failed its proof with `error`. Returns its failure, or nothing if it may be
  // replaced.
  [[nodiscard]] std::optional<Error> refusal_to_replace(std::uint64_t index, const Error& error) const;

  // The rest go by the list as it is now, so they allow for what has failed since.
  // Not even the manifest has to be written.
  [[nodiscard]] bool changes_nothing() const;
  [[nodiscard]] bool may_delete() const { return wants_to_delete() && work_.failures.empty(); }
  // Fails the entries that were to take the place of another, unless `may_delete`. Returns whether that
  // leaves anything undeleted.
  bool call_off_deletions();
  // Nothing if it is the list's own. An entry that failed keeps what was published of it, and is otherwise
  // missing.
  [[nodiscard]] std::optional<Manifest> next_manifest() const;
  [[nodiscard]] std::vector<TreeChange> changes(bool before_the_work) const;

 private:
  [[nodiscard]] Facts facts_of(std::uint64_t index, const std::set<std::string, std::less<>>& staying) const;
  [[nodiscard]] std::set<std::string, std::less<>> folders_that_must_stay() const;
  void apply(std::uint64_t index, const Facts& facts, Action action);
  void add_names_still_missing(std::uint64_t index, const Entry& listed);
  void refuse(std::uint64_t index, Refusal refusal);
  [[nodiscard]] Error error_of(std::uint64_t index, Refusal refusal) const;
  [[nodiscard]] bool wants_to_delete() const { return policy_.deletes || !displaced_.gone.empty(); }
  [[nodiscard]] bool is_gone(std::uint64_t index) const;
  [[nodiscard]] bool changes_kind(std::uint64_t index) const;
  void check_may_displace(const std::set<std::string, std::less<>>& staying) const;
  void skip_needless_work();
  [[nodiscard]] std::vector<std::uint64_t> lost_mounts_above(
      const std::function<bool(std::uint64_t index)>& counts) const;

  WorkList& work_;
  Published published_;
  Policy policy_;
  std::set<std::uint64_t> gone_;  // what the input no longer has, and an update may delete
  bool may_lack_unselected_paths_ = false;
  Displaced displaced_;
  std::vector<std::string> warnings_;
};

}  // namespace aes_cluster
