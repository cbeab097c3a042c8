#include <fmt/core.h>

#include <set>
#include <unordered_set>

#include "core/parallel.hpp"
#include "job/outputs/encrypted_tree_output.hpp"

namespace aes_cluster {
namespace {

bool has_same_metadata(const Entry& a, const Entry& b) {
  return a.mode == b.mode && a.owner == b.owner && a.group == b.group && same_time(a.modified, b.modified);
}

// The names of a tree's own files depend on which of these folders it has.
bool keeps_a_name_taken(const Entry& entry) {
  return entry.kind == EntryKind::folder && parent_of(entry.path).empty() &&
         (entry.path.starts_with("aes_cluster.manifest") || entry.path.starts_with("aes_cluster.key.age"));
}

// An encrypted tree that --update brings up to date. A file whose size and times are as the manifest has them
// is not read, and neither is its encrypted copy. The rest is the completing of a tree.
class UpdatedTreeOutput final : public EncryptedTreeOutput {
 public:
  using EncryptedTreeOutput::EncryptedTreeOutput;

  [[nodiscard]] std::vector<TreeChange> changes() const override {
    std::vector<TreeChange> changes;
    for (std::uint64_t i = 1; i < work_.size(); ++i) {
      if (const auto action = action_on(i)) changes.push_back({*action, work_.entry(i).path});
    }
    return changes;
  }

 private:
  using Action = TreeChange::Action;

  [[nodiscard]] bool may_delete() const { return spec_.deletes && work_.failures.empty(); }
  [[nodiscard]] bool is_deleted(std::uint64_t index) const override {
    return may_delete() && gone_.contains(index);
  }
  [[nodiscard]] bool may_replace(std::uint64_t index) const override {
    const auto old = published_entries_.find(index);
    return spec_.force || (old != published_entries_.end() && old->second.kind == EntryKind::file);
  }

  [[nodiscard]] std::optional<Action> action_on(std::uint64_t index) const {
    if (gone_.contains(index)) return may_delete() ? Action::remove : Action::keep;
    const Item& item = work_.items[index];
    if (item.skipped() || item.output_only) return std::nullopt;
    const auto old = published_entries_.find(index);
    if (old == published_entries_.end()) return Action::add;
    const Entry& now = work_.entry(index);
    if (item.published) return spec_.dry_run ? std::optional(Action::compare) : std::nullopt;
    const bool differs =
        now.kind != old->second.kind || now.kind == EntryKind::file || now.data != old->second.data;
    return differs ? std::optional(Action::change) : std::nullopt;
  }

  void mark_published_entries(Manifest& published) override {
    check_input_is_not_empty(published);
    check_the_list(published);
    is_current_ = published.complete && !found_leftovers() &&
                  TreeOrigin::of(published, "").path == TreeOrigin::of(work_.manifest, "").path;
    const std::vector<char> stored = find_stored(published);
    const std::unordered_set<std::string> needed = folders_that_must_stay(published);
    const auto numbers = work_.index_by_path();
    for (std::uint64_t i = 0; i < published.entries.size(); ++i) {
      Entry& old = published.entries[i];
      if (const auto found = numbers.find(old.path); found != numbers.end()) {
        if (old.kind == EntryKind::missing) {
          mark_missing_entry(found->second, old);
          continue;
        }
        compare(found->second, old, stored[i] != 0, needed.contains(old.path));
        published_entries_.emplace_hint(published_entries_.end(), found->second, std::move(old));
      } else if (!work_.selection.includes(old.path) || needed.contains(old.path)) {
        may_lack_unlisted_paths_ =
            may_lack_unlisted_paths_ || (!published.complete && !work_.selection.includes(old.path));
        carry_over(std::move(old));
      } else if (old.kind != EntryKind::missing) {
        gone_.insert(work_.size());
        carry_over(std::move(old));
      }
    }
    check_new_names_are_free();
    const bool has_new = published_entries_.size() != work_.size();
    is_current_ = is_current_ && !has_new && work_.failures.empty() && (gone_.empty() || !spec_.deletes);
    // Then not even the manifest is touched.
    if (is_current_) std::ranges::fill(work_.items, Item{.state = Item::State::skipped});
    if (!context_.spec.checksums.empty() && work_.failures.empty()) authenticate_untouched_files();
  }

  // Otherwise the new list of checksums would vouch for whatever damage they have taken since the last.
  void authenticate_untouched_files() {
    for (const auto& [index, old] : published_entries_) {
      if (old.kind != EntryKind::file || !work_.items[index].skipped() || is_deleted(index)) continue;
      work_.manifest.entries[index].data = old.data;
      work_.items[index] = {.resumed = true, .published = true, .output_only = true};
    }
  }

  [[nodiscard]] std::optional<Error> refusal_to_replace(std::uint64_t index,
                                                        const Error& error) const override {
    if (!work_.items[index].output_only) return EncryptedTreeOutput::refusal_to_replace(index, error);
    return error.with_hint("if its original is sound, remove this copy");
  }

  void compare(std::uint64_t index, const Entry& old, bool is_stored, bool must_stay) {
    Entry& now = work_.manifest.entries[index];
    if (work_.items[index].skipped()) return;
    const bool looks_the_same = is_stored && now.kind == old.kind && now.size == old.size &&
                                has_same_metadata(now, old) &&
                                (now.kind != EntryKind::link || now.data == old.data);
    const bool is_file = now.kind == EntryKind::file;
    if (looks_the_same && (!is_file || now.same_version(old))) {
      if (is_file) work_.items[index].state = Item::State::skipped;
      return;
    }
    is_current_ = false;
    if (looks_the_same) {
      // Only its inode's time has moved. A new hard link does that, but so does a write whose time was set
      // back.
      now.data = old.data;
      work_.items[index] = {.resumed = true, .published = true};
    } else if (now.kind != old.kind && old.kind != EntryKind::link) {
      if (spec_.deletes && !must_stay) return replaced_.push_back(index);
      work_.fail(index, {ErrorKind::changed, input_name(now), "has become another kind of file",
                         "add --delete, with no --files-from, which removes what it was"});
    }
  }

  // For each published entry, whether the tree has it, with the right size. It opens closed folders on the
  // way.
  [[nodiscard]] std::vector<char> find_stored(const Manifest& published) {
    std::vector<char> stored(published.entries.size(), 1);
    for (std::uint64_t i = 0; i < stored.size(); ++i) {
      const Entry& entry = published.entries[i];
      if (entry.kind != EntryKind::folder) continue;
      const auto status = published_tree_->status_of(entry.path);
      if (status && S_ISDIR(status->st_mode) && (status->st_mode & 0500) == 0500) continue;
      stored[i] = 0;
      is_current_ = false;
      if (staging_) published_tree_->make_folder(entry.path);
    }
    for_each_in_parallel(stored.size(), [&](std::uint64_t i) {
      const Entry& entry = published.entries[i];
      if (entry.kind != EntryKind::file) return;
      const auto status = published_tree_->status_of(entry.encrypted_path());
      stored[i] =
          static_cast<char>(status && S_ISREG(status->st_mode) && size_of(*status) == entry.encrypted_size());
    });
    return stored;
  }

  // They hold something that --files-from leaves out.
  [[nodiscard]] std::unordered_set<std::string> folders_that_must_stay(const Manifest& published) const {
    std::unordered_set<std::string> folders;
    for (auto entry = published.entries.rbegin(); entry != published.entries.rend(); ++entry) {
      if (keeps_a_name_taken(*entry)) folders.insert(entry->path);
      if (!work_.selection.includes(entry->path) || (!folders.empty() && folders.contains(entry->path)))
        folders.emplace(parent_of(entry->path));
    }
    return folders;
  }

  // A file system that is not mounted looks like this, and so does a new one with only its lost+found.
  void check_input_is_not_empty(const Manifest& published) const {
    const Path& input = context_.spec.input.path;
    const auto has_files = [](const Manifest& manifest) {
      return std::ranges::any_of(manifest.entries,
                                 [](const Entry& entry) { return entry.kind != EntryKind::folder; });
    };
    if (!spec_.deletes || !has_files(published)) return;
    if (work_.selection.everything() ? has_files(work_.manifest) : !names_in(input).empty()) return;
    throw Error(
        ErrorKind::missing, input.native(),
        fmt::format("is empty, so nothing was deleted from {}", spec_.path.native()),
        "check that its file system is mounted; if it should be empty, remove the encrypted tree yourself");
  }

  // A path that is gone from the input is how --files-from names what to delete. A slip in the list is found
  // before any change, so that it does not leave a sound tree marked as incomplete.
  void check_the_list(const Manifest& published) {
    if (work_.selection.everything()) return;
    const Path& input = context_.spec.input.path;
    std::unordered_set<std::string> names;
    for (const Entry& entry : published.entries) {
      work_.selection.check_is_not_meant(entry.path);
      names.insert(input_name(entry));
    }
    std::unordered_set<std::string> messages;
    for (const Error& error : work_.selection.unfound_errors(
             input, "the tree", "correct the list, or add --delete to remove it from the encrypted tree")) {
      if (!spec_.deletes) throw Error(error);
      // An earlier run may have deleted it.
      if (!names.contains(error.path()))
        context_.console.warn(fmt::format("warning: {}, nor in {}", error.what(), spec_.path.native()));
      messages.insert(error.what());
    }
    std::erase_if(work_.failures, [&](const Error& error) { return messages.contains(error.what()); });
  }

  // What is gone keeps its name until the end of the job.
  void check_new_names_are_free() const {
    const auto key_of = [&](std::uint64_t index) {
      return staging_ && staging_->abilities().ignores_case ? fold_case(work_.output_path(index))
                                                            : work_.output_path(index);
    };
    const auto has_a_name = [&](std::uint64_t index) { return work_.entry(index).kind <= EntryKind::file; };
    std::unordered_map<std::string, std::uint64_t> taken;
    for (const std::uint64_t index : gone_) {
      if (has_a_name(index)) taken.emplace(key_of(index), index);
    }
    for (std::uint64_t i = 1; !taken.empty() && i < work_.size(); ++i) {
      const auto gone = has_a_name(i) && !work_.items[i].skipped() ? taken.find(key_of(i)) : taken.end();
      if (gone == taken.end()) continue;
      throw Error(
          ErrorKind::collision, input_name(work_.entry(i)),
          fmt::format("needs the name that the copy of {} still has", input_name(work_.entry(gone->second))),
          "first delete that alone, with --update --delete and a --files-from that lists it");
    }
  }

  void assemble() override {
    if (is_current_ && work_.failures.empty()) return;
    if (spec_.deletes && !may_delete()) {
      for (const std::uint64_t index : replaced_) work_.items[index].state = Item::State::skipped;
      if (!gone_.empty() || !replaced_.empty())
        context_.console.warn(
            fmt::format("warning: {}: nothing was deleted, since the job had failures", spec_.path.native()));
    }
    EncryptedTreeOutput::assemble();
  }

  std::set<std::uint64_t> gone_;         // the entries that the input no longer has
  std::vector<std::uint64_t> replaced_;  // files and folders that have become something else
  bool is_current_ = false;              // there is nothing to do
};

}  // namespace

std::unique_ptr<Output> make_updated_tree_output(const OutputContext& context) {
  return std::make_unique<UpdatedTreeOutput>(context);
}

}  // namespace aes_cluster
