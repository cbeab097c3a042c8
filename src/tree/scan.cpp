#include "tree/scan.hpp"

#include <mutex>
#include <set>

#include "core/parallel.hpp"
#include "core/stop.hpp"
#include "keys/key_source.hpp"

namespace aes_cluster {
namespace {

// The manifest must name them, or a later job on a part of the tree could take it for complete.
void add_new_names(const Folder& root, WorkList& work, const std::set<std::uint64_t>& folders) {
  const auto known = work.manifest.index_by_path();
  for (const std::uint64_t folder : folders) {
    try {
      for (const std::string& path : root.list(work.entry(folder).path)) {
        if (known.contains(path)) continue;
        if (const auto status = root.status_of(path); status && S_ISDIR(status->st_mode))
          work.selection.note_folder(path);
        if (!work.selection.includes(path)) continue;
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

WorkList scan_tree(const Folder& root, Selection selection, const Path& key_file, EntryMaker& entries) {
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
  const std::optional<FileStatus> key_status = status_of(key_path(key_file));
  const auto visit = [&](const std::string& path, const FileStatus& status) {
    if (stop_requested()) throw stopped_error(work.name);
    if (!work.selection.meet(path, S_ISDIR(status.st_mode))) return false;
    if (key_status && same_file(status, *key_status)) throw key_inside_error(root.name_of(path), work.name);
    try {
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
      "correct the list, which has one path on each line; a path through a symbolic link does not count";
  for (const Error& error : work.selection.unfound_errors(work.name, "the tree", correct_it))
    work.failures.push_back(error);
  return work;
}

void find_later_changes(const Folder& root, WorkList& work, bool has_list) {
  std::set<std::uint64_t> folders_to_list;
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
      }
      if (!same && (!is_folder || !has_list)) throw changed_error(root.name_of(entry.path));
    } catch (const Error& error) {
      const std::lock_guard lock(mutex);
      errors.emplace(i, error);
    }
  });
  for (const auto& [i, error] : errors)
    work.entry(i).kind == EntryKind::folder ? work.failures.push_back(error) : work.fail(i, error);
  if (!folders_to_list.empty()) add_new_names(root, work, folders_to_list);
}

}  // namespace aes_cluster
