#include "tree/scan.hpp"

#include <algorithm>
#include <mutex>
#include <set>

#include "core/parallel.hpp"
#include "core/stop.hpp"
#include "keys/key_source.hpp"
#include "tree/links.hpp"

namespace aes_cluster {
namespace {

// The manifest must name them, or a later job on a part of the tree could take it for complete.
void add_new_names(const Folder& root, WorkList& work, const std::set<std::uint64_t>& folders) {
  Sieve sieve(root);
  const auto known = work.manifest.index_by_path();
  for (const std::uint64_t folder : folders) {
    try {
      for (const std::string& path : sieve.new_names_in(work.entry(folder).path, known, work.selection)) {
        work.add(Entry::from(path, EntryKind::missing, {}));
        work.fail(work.size() - 1, {ErrorKind::changed, root.name_of(path), "appeared while the job ran",
                                    "wait until nothing writes to the tree"});
      }
    } catch (const Error& error) {
      work.failures.push_back(error);
    }
  }
}

}  // namespace

void check_has_more_than_links(const WorkList& work) {
  const auto& entries = work.manifest.entries;
  if (!work.failures.empty() || std::ranges::any_of(entries, &Entry::is_file)) return;
  const Path real_root = std::filesystem::canonical(work.name);
  const auto link = std::ranges::find_if(entries, [&](const Entry& entry) {
    return entry.kind == EntryKind::link && leads_outside(real_root, entry.path, entry.data);
  });
  if (link == entries.end()) return;
  throw Error(
      ErrorKind::usage, work.name,
      fmt::format(
          "has no {}, only symbolic links such as {}, which leads out of it, so no data would be saved",
          work.selection.everything() ? "files" : "listed files", link->path),
      "add --follow-links to store what the links point to");
}

WorkList scan_tree(const Folder& root, Selection selection, const OwnPaths& own, EntryMaker& entries) {
  WorkList work;
  work.name = root.name_of("");
  work.shape = Shape::plain_tree;
  work.selection = std::move(selection);
  work.add(entries.make("", root.file().status()));

  const auto on_fault = [&](const std::string& path, const Error& error) {
    if (!work.selection.meet(path, false)) return;
    work.selection.mark_found(path);
    // A folder that cannot be listed is the entry just added.
    if (work.manifest.entries.back().path != path) work.add(Entry::from(path, EntryKind::missing, {}));
    work.manifest.entries.back().kind = EntryKind::missing;
    work.manifest.entries.back().data = work.selection.digest();
    work.fail(work.size() - 1, error);
  };
  const std::optional<FileStatus> key_status = status_of(key_path(own.key_file));
  std::optional<FollowedLinks> links;
  if (root.follows_links()) links.emplace(root, own.output);
  const auto visit = [&](const std::string& path, const FileStatus& status) {
    if (stop_requested()) throw stopped_error(work.name);
    entries.sieve().sift(path, status, work.selection);
    if (!work.selection.meet(path, S_ISDIR(status.st_mode))) return false;
    if (key_status && same_file(status, *key_status)) throw key_inside_error(root.name_of(path), work.name);
    const std::optional<Error> fault = links ? links->fault_of(path, status) : std::nullopt;
    try {
      if (fault) throw Error(*fault);
      work.add(entries.make(path, status));
      work.selection.mark_found(path);
      return true;
    } catch (const Error& error) {
      on_fault(path, error);
      return false;
    }
  };
  root.walk(visit, on_fault);

  const char* const correct_it =
      "correct the list, which has one path on each line; a path through a symbolic link needs "
      "--follow-links";
  for (const Error& error : work.selection.unfound_errors(work.name, "the tree", correct_it))
    work.failures.push_back(error);
  if (!work.selection.has_passed_over()) check_has_more_than_links(work);
  return work;
}

void find_later_changes(const Folder& root, WorkList& work, bool has_list) {
  std::set<std::uint64_t> folders_to_list;
  std::set<std::uint64_t> changed_folders;
  std::map<std::uint64_t, Error> errors;
  std::mutex mutex;
  for_each_in_parallel(work.size(), [&](std::uint64_t i) {
    const Entry& entry = work.entry(i);
    if (work.items[i].skipped() || work.items[i].action == Action::authenticate) return;
    const bool is_folder = entry.kind == EntryKind::folder;
    try {
      const auto status = root.status_of(entry.path);
      if (!status) return;  // what has been removed keeps its encrypted copy
      const bool same = entry.same_version(Entry::from("", entry.kind, *status));
      // Times in whole seconds can hide a new name.
      if (is_folder && S_ISDIR(status->st_mode) && (!same || entry.changed.tv_nsec == 0)) {
        const std::lock_guard lock(mutex);
        folders_to_list.insert(i);
        if (!same) changed_folders.insert(i);
      } else if (!same) {
        throw changed_error(root.name_of(entry.path));
      }
    } catch (const Error& error) {
      const std::lock_guard lock(mutex);
      errors.emplace(i, error);
    }
  });
  for (const auto& [i, error] : errors)
    work.entry(i).kind == EntryKind::folder ? work.failures.push_back(error) : work.fail(i, error);
  if (!folders_to_list.empty()) add_new_names(root, work, folders_to_list);
  if (has_list || work.selection.may_exclude()) return;
  for (const std::uint64_t i : changed_folders)
    work.failures.push_back(changed_error(root.name_of(work.entry(i).path)));
}

}  // namespace aes_cluster
