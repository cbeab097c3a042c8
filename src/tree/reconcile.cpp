#include "tree/reconcile.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "io/folder.hpp"

namespace aes_cluster {
namespace {

bool holds_data(const Entry* listed) { return listed != nullptr && listed->kind != EntryKind::missing; }

// It could not be encrypted, and now it is not wanted.
bool is_no_longer_missed(const Entry& listed, const Selection& selection) {
  return listed.kind == EntryKind::missing && selection.excludes(listed.path);
}

}  // namespace

bool keeps_a_name_taken(const Entry& entry) {
  return entry.kind == EntryKind::folder && parent_of(entry.path).empty() &&
         (entry.path.starts_with("aes_cluster.manifest") || entry.path.starts_with("aes_cluster.key.age"));
}

Published pair_up(WorkList& work, Manifest manifest) {
  Published published{.listed = {}, .copies = {}, .sources = work.size(), .complete = manifest.complete};
  published.listed.resize(work.size());
  const auto numbers = work.manifest.index_by_path();
  for (Entry& entry : manifest.entries) {
    if (const auto found = numbers.find(entry.path); found != numbers.end()) {
      published.listed[found->second] = std::move(entry);
    } else {
      if (entry.kind == EntryKind::folder) work.selection.note_folder(entry.path);
      work.add(entry, {Action::skip});
      published.listed.emplace_back(std::move(entry));
    }
  }
  return published;
}

Reconciliation::Reconciliation(WorkList& work, Published published, Policy policy)
    : work_(work), published_(std::move(published)), policy_(std::move(policy)) {
  const auto staying = folders_that_must_stay();
  const OutputNames names{policy_.goal != Goal::restore, policy_.ignores_case};
  if (policy_.goal == Goal::update)
    displaced_ = find_displaced(work_, names, [&](std::uint64_t index) { return is_gone(index); });
  check_may_displace(staying);

  std::vector<std::pair<std::uint64_t, Refusal>> refusals;
  for (std::uint64_t i = 0, count = work_.size(); i < count; ++i) {
    const Facts facts = facts_of(i, staying);
    const Verdict verdict = reconcile(facts, policy_);
    apply(i, facts, verdict.action);
    if (verdict.refusal != Refusal::none) refusals.emplace_back(i, verdict.refusal);
  }

  // A collision says more than that a name is taken, so those are looked for first.
  fail_colliding_names(work_, names, [&](std::uint64_t index) {
    return !displaced_.gone.contains(index) &&
           (work_.items[index].is_published() || holds_data(published_.listed_at(index)));
  });
  for (const auto& [index, refusal] : refusals) refuse(index, refusal);
  skip_needless_work();
}

bool Reconciliation::is_gone(std::uint64_t index) const {
  return index >= published_.sources && holds_data(published_.listed_at(index)) &&
         work_.selection.includes(work_.entry(index).path);
}

// Whether the entry takes the place of a published file or folder of another kind.
bool Reconciliation::changes_kind(std::uint64_t index) const {
  const Entry* const listed = published_.listed_at(index);
  return !work_.items[index].skipped() && holds_data(listed) && listed->kind != EntryKind::link &&
         listed->kind != work_.entry(index).kind;
}

void Reconciliation::check_may_displace(const std::set<std::string, std::less<>>& staying) const {
  for (const auto& [index, successor] : displaced_.gone) {
    const bool must_stay = staying.contains(work_.entry(index).path);
    if (!must_stay && (policy_.deletes || displaced_.renamed.contains(index))) continue;
    throw Error(ErrorKind::collision, work_.name_of(successor),
                fmt::format("needs a name in {} that is taken by the copy of {}", policy_.output.native(),
                            work_.name_of(index)),
                must_stay ? "that folder holds what this job leaves out; update all of it, with --delete"
                          : "add --delete, which removes that copy");
  }
}

void Reconciliation::skip_needless_work() {
  // A job with failures lists no checksums, so it need not vouch for anything.
  if (policy_.authenticates_all && !work_.failures.empty()) {
    for (Item& item : work_.items) {
      if (item.action == Action::authenticate) item.action = Action::skip;
    }
  }
  // A copy that is read may turn out to be damaged, and then its folders are needed.
  if (!changes_nothing() || work_.has_any(Action::authenticate)) return;
  for (Item& item : work_.items) {
    if (item.action == Action::accept) item.action = Action::skip;
  }
}

// They hold something that is not selected.
std::set<std::string, std::less<>> Reconciliation::folders_that_must_stay() const {
  std::set<std::string, std::less<>> folders;
  for (const std::optional<Entry>& entry : published_.listed) {
    if (!entry) continue;
    if (keeps_a_name_taken(*entry)) folders.insert(entry->path);
    if (work_.selection.includes(entry->path) || is_no_longer_missed(*entry, work_.selection)) continue;
    for (std::string_view above = parent_of(entry->path); !folders.contains(above); above = parent_of(above))
      folders.emplace(above);
  }
  return folders;
}

Facts Reconciliation::facts_of(std::uint64_t index, const std::set<std::string, std::less<>>& staying) const {
  const Entry& entry = work_.entry(index);
  const bool is_source = index < published_.sources;
  const bool is_left_out =
      is_source ? work_.items[index].skipped()
                : !work_.selection.includes(entry.path) && !is_no_longer_missed(entry, work_.selection);
  // What a successor finds under its name is the copy that it displaces.
  const bool is_name_taken = index < published_.copies.size() && !displaced_.successors.contains(index);
  return {.original = is_left_out ? Original::left_out
                      : is_source ? Original::wanted
                                  : Original::gone,
          .source = &entry,
          .listed = published_.listed_at(index),
          .copy = is_name_taken ? published_.copies[index] : Copy::absent,
          .must_stay = staying.contains(entry.path),
          .is_displaced = displaced_.gone.contains(index)};
}

void Reconciliation::apply(std::uint64_t index, const Facts& facts, Action action) {
  work_.items[index].action = action;
  if (action == Action::compare || action == Action::authenticate) {
    if (work_.items[index].state != State::failed) work_.items[index].state = State::written;
    if (facts.listed != nullptr) work_.take_output(index, *facts.listed);
    work_.manifest.entries[index].is_doubted = false;  // unless it fails, and `next_manifest` sees to that
  }
  if (facts.listed == nullptr) return;

  if (index < published_.sources) {
    if (facts.listed->kind == EntryKind::missing) add_names_still_missing(index, *facts.listed);
  } else if (facts.original == Original::left_out) {
    // This job cannot tell whether what lies outside its list is sound, so it must not say so.
    if (!work_.selection.excludes(facts.listed->path)) may_lack_unselected_paths_ = !published_.complete;
  } else if (action == Action::forget && policy_.goal == Goal::resume) {
    warnings_.push_back(fmt::format("warning: {}: was never encrypted, and is {}", work_.name_of(index),
                                    work_.selection.excludes(facts.listed->path) ? "left out now" : "gone"));
  } else if (action != Action::forget && action != Action::skip && policy_.goal == Goal::update) {
    gone_.insert(index);
  }
}

// For an entry that an earlier job could not encrypt, and that the input still has.
void Reconciliation::add_names_still_missing(std::uint64_t index, const Entry& listed) {
  if (listed.data == work_.selection.digest()) return;
  // The job that failed here was to take other paths, so all that this list leaves out is still missing.
  if (Entry& now = work_.manifest.entries[index]; now.kind == EntryKind::missing) now.data.clear();
  for (const std::string& path : work_.selection.passed_over_within(listed.path))
    work_.add(Entry::from(path, EntryKind::missing, {}), {Action::skip});
}

void Reconciliation::refuse(std::uint64_t index, Refusal refusal) {
  // A restore must not follow a link that has a folder's name, or files would land elsewhere.
  const bool ends_the_job = policy_.goal == Goal::restore
                                ? work_.entry(index).kind == EntryKind::folder
                                : policy_.goal == Goal::resume && refusal == Refusal::other_kind;
  if (ends_the_job) throw error_of(index, refusal);
  work_.fail(index, error_of(index, refusal));
}

Error Reconciliation::error_of(std::uint64_t index, Refusal refusal) const {
  const Entry& entry = work_.entry(index);
  const std::string original = work_.name_of(entry);
  const std::string copy =
      policy_.output / (policy_.goal == Goal::restore ? entry.path : entry.encrypted_path());
  if (policy_.goal == Goal::restore)
    return {ErrorKind::exists, copy, "already exists, and is not what was decrypted", "move it away"};
  if (refusal == Refusal::in_the_way) {
    return {ErrorKind::exists, copy, "already exists, and is damaged or is not in the manifest",
            "move it away, or add --force to replace it"};
  }
  if (refusal == Refusal::changed) {
    return {ErrorKind::changed, original,
            "has changed since it was encrypted, or its encrypted copy is damaged",
            "add --force to replace that copy"};
  }
  if (refusal == Refusal::both_gone && !work_.selection.includes(entry.path)) {
    return {ErrorKind::missing, copy, "is missing or damaged, and this job leaves its original out",
            "run an update that takes the original, or restore the copy"};
  }
  if (refusal == Refusal::both_gone) {
    return {ErrorKind::missing, copy, "is missing or damaged, and its original is gone",
            policy_.goal == Goal::update
                ? "restore either; or give it up with --delete, and a --files-from that lists only it"
                : "restore either"};
  }
  if (policy_.goal == Goal::resume) {
    return {ErrorKind::changed, original, "cannot resume: it has become another kind of file",
            "rename it, or encrypt to another --output"};
  }
  return {ErrorKind::changed, original, "has become another kind of file",
          "add --delete, with no --files-from, which removes what it was"};
}

bool Reconciliation::changes_nothing() const {
  if (policy_.goal != Goal::update || !published_.complete || published_.is_outdated ||
      !work_.failures.empty())
    return false;
  return std::ranges::all_of(work_.items, [](Item item) {
    return item.action == Action::authenticate || item.action == Action::accept ||
           item.action == Action::keep || item.action == Action::skip;
  });
}

std::optional<Error> Reconciliation::refusal_to_replace(std::uint64_t index, const Error& error) const {
  if (work_.items[index].action == Action::authenticate) {
    const bool is_damaged = error.code() == ExitCode::damaged || error.system_cause() == EIO;
    if (!is_damaged) return error;
    return index < published_.sources ? std::nullopt : std::optional(error_of(index, Refusal::both_gone));
  }
  if (error.kind() != ErrorKind::cannot_resume) return error;
  return policy_.replaces() ? std::nullopt : std::optional(error_of(index, Refusal::changed));
}

std::vector<const Entry*> Reconciliation::deletions() const {
  std::vector<const Entry*> entries;
  for (std::uint64_t i = 0; may_delete() && i < work_.size(); ++i) {
    if (changes_kind(i) || (work_.items[i].action == Action::remove && !displaced_.renamed.contains(i)))
      entries.push_back(published_.listed_at(i));
  }
  return entries;
}

// The folders that were mount points and no longer are, above an entry that `counts`.
std::vector<std::uint64_t> Reconciliation::lost_mounts_above(
    const std::function<bool(std::uint64_t index)>& counts) const {
  std::unordered_set<std::string_view> above;
  std::vector<std::uint64_t> folders;
  for (std::uint64_t i = 0; i < work_.size(); ++i) {
    const Entry* const listed = published_.listed_at(i);
    const bool is_mounted = i < published_.sources && work_.entry(i).is_mount_point;
    if (listed != nullptr && listed->is_mount_point && !is_mounted) folders.push_back(i);
  }
  for (std::uint64_t i = 1; !folders.empty() && i < work_.size(); ++i) {
    if (!counts(i)) continue;
    std::string_view folder = parent_of(work_.entry(i).path);
    while (above.insert(folder).second) folder = parent_of(folder);
  }
  std::erase_if(folders, [&](std::uint64_t index) { return !above.contains(work_.entry(index).path); });
  return folders;
}

std::optional<std::uint64_t> Reconciliation::endangered_mount() const {
  const auto folders = lost_mounts_above([&](std::uint64_t index) {
    const Entry* const listed = published_.listed_at(index);
    const Item item = work_.items[index];
    if (item.action == Action::remove) return may_delete();
    const bool may_be_replaced = item.action == Action::change || item.action == Action::compare;
    return policy_.goal == Goal::update && holds_data(listed) && may_be_replaced && !item.skipped();
  });
  return folders.empty() ? std::nullopt : std::optional(folders.front());
}

bool Reconciliation::call_off_deletions() {
  if (!wants_to_delete() || may_delete()) return false;
  bool any = !gone_.empty();
  for (std::uint64_t i = 0; i < work_.size(); ++i) {
    if (!changes_kind(i) && !displaced_.successors.contains(i)) continue;
    work_.items[i].state = State::failed;
    any = true;
  }
  return any;
}

std::optional<Manifest> Reconciliation::next_manifest() const {
  // Usually the list is the manifest as it stands, and a copy would double the job's memory.
  if (work_.failures.empty() && work_.manifest.partial.empty() && gone_.empty() &&
      std::ranges::none_of(work_.items, &Item::skipped))
    return std::nullopt;

  Manifest next{
      .complete = work_.failures.empty() && !may_lack_unselected_paths_, .entries = {}, .partial = {}};
  // For as long as the files of a lost mount are kept, a later update must know where they came from.
  const auto unmounted = lost_mounts_above([&](std::uint64_t index) {
    const bool is_kept = gone_.contains(index) || work_.items[index].state == State::failed ||
                         !work_.selection.includes(work_.entry(index).path);
    return !policy_.force && is_kept && holds_data(published_.listed_at(index));
  });
  const auto add = [&](std::uint64_t index) -> Entry& {
    Entry& added = next.entries.emplace_back(work_.entry(index));
    if (std::ranges::binary_search(unmounted, index)) added.is_mount_point = true;
    return added;
  };
  add(0);
  std::unordered_set<std::string_view> folders{""};
  for (std::uint64_t i = 1; i < work_.size(); ++i) {
    const Entry& entry = work_.entry(i);
    const Item item = work_.items[i];
    const bool goes = item.action == Action::forget || (item.action == Action::remove && may_delete());
    if (goes || !folders.contains(parent_of(entry.path))) continue;

    Entry& kept = add(i);
    if (item.skipped() && holds_data(published_.listed_at(i))) {
      kept = *published_.listed_at(i);
      if (kept.is_file() && item.state == State::failed) kept.is_doubted = true;
    } else if (item.skipped() && entry.kind != EntryKind::missing) {
      kept = Entry::from(entry.path, EntryKind::missing, {});
      // The same list is to complete it, unless an earlier job wanted more of it.
      const Entry* const listed = published_.listed_at(i);
      if (listed == nullptr || listed->data == work_.selection.digest()) kept.data = work_.selection.digest();
    }
    if (kept.kind == EntryKind::folder) folders.insert(entry.path);
    if (kept.kind == EntryKind::missing) next.complete = false;
  }
  return next;
}

std::vector<TreeChange> Reconciliation::changes(bool before_the_work) const {
  using Kind = TreeChange::Kind;
  std::vector<TreeChange> changes;
  for (std::uint64_t i = 1; policy_.goal == Goal::update && i < work_.size(); ++i) {
    const auto report = [&](Kind kind) { changes.push_back({kind, work_.entry(i).path}); };
    const Action action = work_.items[i].action;
    if (gone_.contains(i) && action == Action::remove && may_delete()) {
      report(Kind::remove);
    } else if (gone_.contains(i) && work_.items[i].state != State::failed &&
               published_.copies[i] == Copy::sound) {
      report(Kind::keep);
    }
    if (work_.items[i].skipped()) continue;
    if (action == Action::add) report(Kind::add);
    if (action == Action::change) report(Kind::change);
    if (action == Action::compare && before_the_work) report(Kind::compare);
  }
  return changes;
}

}  // namespace aes_cluster
