#include "tree/update_guards.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "tree/links.hpp"
#include "tree/tally.hpp"

namespace aes_cluster {
namespace {

bool is_surely_gone(const Folder& input, const Entry& entry) try {
  return !input.status_of(entry.path);
} catch (const Error&) {
  return false;  // the job was not asked to look there
}

// The data behind such a link is in use, and is not saved. Perhaps --follow-links was forgotten.
void check_no_data_gives_way_to_a_link(const WorkList& work, const Published& published) {
  const Path real_root = TreeOrigin::of(work.manifest, "").path;
  for (std::uint64_t i = 0; i < published.sources; ++i) {
    const Entry* const listed = published.listed_at(i);
    if (!work.is_wanted(i, EntryKind::link) || listed == nullptr || listed->kind > EntryKind::file ||
        !leads_outside(real_root, listed->path, work.entry(i).data))
      continue;
    throw Error(ErrorKind::changed, work.name_of(i),
                "is a symbolic link that leads out of the tree, and --delete would put it in place of the "
                "stored data",
                "add --follow-links to store what it points to, or --force to keep only the link");
  }
}

void check_a_listed_deletion_is_not_excluded(const WorkList& work, const Entry& entry) {
  if (!work.selection.names(entry.path) || !work.selection.excludes(entry.path) ||
      !is_surely_gone(Folder(work.name), entry))
    return;
  throw Error(ErrorKind::usage, work.name_of(entry),
              "is listed for deletion, but is also excluded, and --delete keeps the copies of excluded files",
              "drop it from the list, or run this job without the pattern that excludes it");
}

}  // namespace

void check_for_accidents(const WorkList& work, const Reconciliation& update) {
  const std::string& output = update.policy().output.native();
  if (const auto folder = update.endangered_mount()) {
    throw Error(
        ErrorKind::missing, work.name_of(*folder),
        fmt::format("the file system that was mounted here is gone, so {} was left as it is", output),
        "mount it; or, if its files should be deleted or replaced in the encrypted tree, add --force");
  }
  const std::vector<const Entry*> deletions = update.deletions();
  if (deletions.empty()) return;
  check_no_data_gives_way_to_a_link(work, update.published());
  const auto files = std::ranges::count_if(update.published().listed,
                                           [](const auto& entry) { return entry && entry->is_file(); });
  const auto deleted = std::ranges::count_if(deletions, &Entry::is_file);
  if (2 * deleted <= files) return;
  throw Error(ErrorKind::missing, work.name,
              fmt::format("--delete would remove {} of the {} files in {}, so that was left as it is",
                          deleted, files, output),
              "check that the input is whole and mounted; --dry-run --force lists those files, and --force "
              "deletes them");
}

void check_the_list(WorkList& work, std::span<const Manifest* const> states, const Path& output,
                    bool deletes) {
  if (work.selection.everything()) return;
  std::unordered_set<std::string> names;
  for (const Manifest* const state : states) {
    for (const Entry& entry : state->entries) {
      work.selection.check_is_not_meant(entry.path);
      if (deletes) check_a_listed_deletion_is_not_excluded(work, entry);
      names.insert(work.name_of(entry));
    }
  }
  std::unordered_set<std::string> messages;
  for (const Error& error : work.selection.unfound_errors(work.name, "the tree", "correct the list")) {
    if (!names.contains(error.path()))
      throw error.with_hint(fmt::format("{}; {} does not have it either", error.hint(), output.native()));
    if (!deletes)
      throw error.with_hint("correct the list, or add --delete to remove it from the encrypted tree");
    messages.insert(error.what());
  }
  std::erase_if(work.failures, [&](const Error& error) { return messages.contains(error.what()); });
}

void warn_of_gone_files_outside_the_list(const WorkList& work, const Published& published, Console& console) {
  const Folder input(work.name);
  Tally gone{
      "gone from the input, but kept, since --delete removes only what the list names; to leave files out of "
      "a whole update, use --exclude in place of the list"};
  for (std::uint64_t i = published.sources; i < work.size(); ++i) {
    const Entry& entry = work.entry(i);
    if (entry.is_file() && !work.selection.includes(entry.path) && !work.selection.excludes(entry.path) &&
        is_surely_gone(input, entry))
      gone.add(entry.path);
  }
  if (gone.count != 0) console.warn(gone.warning(input));
}

}  // namespace aes_cluster
