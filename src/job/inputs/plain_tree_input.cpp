#include "job/inputs/plain_tree_input.hpp"

#include <mutex>

#include "core/parallel.hpp"
#include "core/stop.hpp"
#include "keys/key_source.hpp"

namespace aes_cluster {
namespace {

// One file is enough to tell, since an encrypted tree or a folder of parts holds nothing else.
void warn_of_ciphertext(const WorkList& work, const Folder& root, const Format& format,
                        Console& console) try {
  for (const Entry& entry : work.manifest.entries) {
    if (entry.kind != EntryKind::file || !(entry.path.ends_with(".enc") || entry.path.ends_with("000000")))
      continue;
    const std::string start = first_bytes(root.open(entry.path, O_RDONLY), format.header_bytes());
    return warn_if_encrypted_already(root.name_of(entry.path), start, format, console);
  }
} catch (const Error&) {
  return;  // its failure is reported when its turn comes
}

}  // namespace

void PlainTreeInput::open(ProtectedPaths& paths) {
  TreeInput::open(paths);
  std::error_code absent;
  selection_ = Selection::read(spec_.files_from, spec_.path, [&](const std::string& path) {
    return std::filesystem::exists(std::filesystem::symlink_status(spec_.path / path, absent));
  });
  // By its path here, for a default key that is yet to be created, and by its identity in `list`.
  if (const auto inside = key_path_within(spec_.path, key_file_); inside && selection_.includes(*inside))
    throw key_inside_error(key_path(key_file_).native(), spec_.path);
}

WorkList PlainTreeInput::list(const JobKey& key, Console& console) {
  const Path real_root = std::filesystem::canonical(spec_.path);
  EntryMaker entries(*root_, real_root, false);
  WorkList work = list_entries(entries);
  work.manifest.entries[0].data = real_root;
  entries.read_attributes(work.manifest.entries);
  for (const std::string& warning : entries.warnings()) console.warn(warning);
  warn_of_ciphertext(work, *root_, *key.format, console);
  return work;
}

WorkList PlainTreeInput::list_entries(EntryMaker& entries) {
  WorkList work;
  work.name = spec_.path;
  work.selection = std::move(selection_);
  work.add(entries.make("", root_->file().status()));

  const auto on_fault = [&](const std::string& path, const Error& error) {
    if (!work.selection.includes(path)) return work.selection.pass_over(path);
    work.selection.mark_found(path);
    // A folder that cannot be listed is the entry just added.
    if (work.manifest.entries.back().path != path) work.add(Entry::from(path, EntryKind::missing, {}));
    work.manifest.entries.back().kind = EntryKind::missing;
    work.manifest.entries.back().data = work.selection.digest();
    work.fail(work.size() - 1, error);
  };
  const std::optional<FileStatus> key_status = status_of(key_path(key_file_));
  const auto visit = [&](const std::string& path, const FileStatus& status) {
    if (stop_requested()) throw stopped_error(work.name);
    if (!work.selection.includes(path)) {
      work.selection.pass_over(path);
      return false;
    }
    if (key_status && same_file(status, *key_status))
      throw key_inside_error(root_->name_of(path), spec_.path);
    try {
      work.add(entries.make(path, status));
      work.selection.mark_found(path);
      return true;
    } catch (const Error& error) {
      on_fault(path, error);
      return false;
    }
  };
  root_->walk(visit, on_fault);

  const char* const correct_it =
      "correct the list, which has one path on each line; a path through a symbolic link does not count";
  for (const Error& error : work.selection.unfound_errors(spec_.path, "the tree", correct_it))
    work.failures.push_back(error);
  listed_ = work.size();
  return work;
}

void PlainTreeInput::conclude(WorkList& work) {
  std::set<std::uint64_t> folders_to_list;
  std::map<std::uint64_t, Error> errors;
  std::mutex mutex;
  for_each_in_parallel(work.size(), [&](std::uint64_t i) {
    const Entry& entry = work.entry(i);
    if (work.items[i].skipped() || work.items[i].output_only) return;
    const bool is_folder = entry.kind == EntryKind::folder;
    try {
      const auto status = root_->status_of(entry.path);
      if (!status) return;  // what has been removed keeps its encrypted copy
      const bool same = entry.same_version(Entry::from("", entry.kind, *status));
      // Times in whole seconds can hide a new name.
      if (is_folder && S_ISDIR(status->st_mode) && (!same || entry.changed.tv_nsec == 0)) {
        const std::lock_guard lock(mutex);
        folders_to_list.insert(i);
      }
      if (!same && (!is_folder || spec_.files_from.empty())) throw changed_error(root_->name_of(entry.path));
    } catch (const Error& error) {
      const std::lock_guard lock(mutex);
      errors.emplace(i, error);
    }
  });
  for (const auto& [i, error] : errors)
    work.entry(i).kind == EntryKind::folder ? work.failures.push_back(error) : work.fail(i, error);
  if (!folders_to_list.empty()) add_new_names(work, folders_to_list);
}

std::vector<const Entry*> PlainTreeInput::plain_files(const WorkList& work) const {
  std::vector<const Entry*> files;
  for (std::uint64_t i = 0; i < listed_; ++i) {
    if (work.entry(i).kind == EntryKind::file) files.push_back(&work.entry(i));
  }
  return files;
}

// The manifest must name them, or a later job on a part of the tree could take it for complete.
void PlainTreeInput::add_new_names(WorkList& work, const std::set<std::uint64_t>& folders) const {
  const auto known = work.index_by_path();
  for (const std::uint64_t folder : folders) {
    try {
      for (const std::string& path : root_->list(work.entry(folder).path)) {
        if (known.contains(path) || !work.selection.includes(path)) continue;
        work.add(Entry::from(path, EntryKind::missing, {}));
        work.fail(work.size() - 1, {ErrorKind::changed, root_->name_of(path), "appeared while the job ran",
                                    "wait until nothing writes to the tree"});
      }
    } catch (const Error& error) {
      work.failures.push_back(error);
    }
  }
}

}  // namespace aes_cluster
