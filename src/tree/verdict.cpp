// The verdict on one entry of a tree. What the job takes at all has been settled before, by its Selection and
// its scan.

#include "tree/reconcile.hpp"

namespace aes_cluster {
namespace {

bool has_same_metadata(const Entry& a, const Entry& b) {
  return a.mode == b.mode && a.owner == b.owner && a.group == b.group && same_time(a.modified, b.modified) &&
         a.is_mount_point == b.is_mount_point;
}

Verdict for_a_restore(const Facts& facts) {
  if (facts.original != Original::wanted) return {Action::skip};
  if (facts.copy == Copy::absent) return {Action::add};
  if (facts.copy == Copy::other) return {Action::add, Refusal::in_the_way};
  return {facts.source->is_file() ? Action::compare : Action::accept};
}

// `action` is what stands for leaving it alone. An update never passes over a copy that is in doubt.
Verdict left_alone(const Facts& facts, const Policy& policy, Action action) {
  if (policy.goal != Goal::update || facts.listed == nullptr || !facts.listed->is_file()) return {action};
  if (facts.copy != Copy::sound) return {Action::authenticate, Refusal::both_gone};
  return {policy.authenticates_all || facts.listed->is_doubted ? Action::authenticate : action};
}

// What is gone from the input may have been deleted because it was safe in the tree.
Verdict for_what_is_gone(const Facts& facts, const Policy& policy) {
  if (facts.listed == nullptr) return {Action::forget};
  if (policy.goal == Goal::resume) {
    if (!facts.listed->is_file()) return {Action::keep};
    return {Action::authenticate, facts.copy == Copy::sound ? Refusal::none : Refusal::both_gone};
  }
  if (facts.must_stay) return {Action::skip};
  return policy.deletes || facts.is_displaced ? Verdict{Action::remove}
                                              : left_alone(facts, policy, Action::keep);
}

// A new file takes only a name that is free, or that of the copy which an update replaces.
Verdict written(const Facts& facts, const Policy& policy) {
  const bool replaces_its_copy =
      policy.goal == Goal::update && facts.listed != nullptr && facts.listed->is_file();
  const bool is_in_the_way =
      facts.source->is_file() && facts.copy != Copy::absent && !replaces_its_copy && !policy.force;
  return {facts.listed != nullptr ? Action::change : Action::add,
          is_in_the_way ? Refusal::in_the_way : Refusal::none};
}

// A link holds no data, so an update replaces one without --delete.
Verdict for_another_kind(const Facts& facts, const Policy& policy) {
  const bool may_go = facts.listed->kind == EntryKind::link || (policy.deletes && !facts.must_stay);
  return policy.goal == Goal::update && may_go ? written(facts, policy)
                                               : Verdict{Action::change, Refusal::other_kind};
}

Verdict for_a_resume(const Facts& facts, const Policy& policy) {
  if (!facts.source->is_file()) return {Action::touch};
  if (facts.copy != Copy::sound) return written(facts, policy);
  if (facts.source->size == facts.listed->size) return {Action::compare};
  return {Action::change, policy.force ? Refusal::none : Refusal::changed};
}

Verdict for_an_update(const Facts& facts, const Policy& policy) {
  const Entry& now = *facts.source;
  const Entry& old = *facts.listed;
  const bool looks_the_same =
      facts.copy == Copy::sound && now.size == old.size && has_same_metadata(now, old);
  if (now.kind == EntryKind::link && now.data != old.data) return {Action::change};
  if (!now.is_file()) return {looks_the_same ? Action::accept : Action::touch};
  if (!looks_the_same) return written(facts, policy);
  // If only its inode's time has moved, the cause may be a new hard link, or a write whose time was set back.
  // If only the inode's number has, it may be a new mount, or another file that came with a renamed folder.
  const bool is_the_same = now.same_version(old) && now.inode == old.inode;
  return is_the_same ? left_alone(facts, policy, Action::skip) : Verdict{Action::compare};
}

}  // namespace

Verdict reconcile(const Facts& given, const Policy& policy) {
  if (policy.goal == Goal::restore) return for_a_restore(given);
  Facts facts = given;
  if (facts.listed != nullptr && facts.listed->kind == EntryKind::missing) facts.listed = nullptr;

  if (facts.original == Original::left_out) return left_alone(facts, policy, Action::skip);
  if (facts.original == Original::gone) return for_what_is_gone(facts, policy);
  if (facts.listed == nullptr) return written(facts, policy);
  if (facts.listed->kind != facts.source->kind) return for_another_kind(facts, policy);
  return policy.goal == Goal::resume ? for_a_resume(facts, policy) : for_an_update(facts, policy);
}

}  // namespace aes_cluster
