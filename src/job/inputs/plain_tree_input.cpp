#include <fmt/core.h>

#include "core/parallel.hpp"
#include "core/stop.hpp"
#include "job/inputs/tree_input.hpp"
#include "keys/key_source.hpp"

#include <mutex>
#include <set>

namespace aes_cluster {
namespace {

// Something about a tree that deserves one warning, however many entries it is true of.
struct Tally {
  const char* what;
  std::uint64_t count = 0;
  std::string first{};

  void add_if(bool holds, const std::string& path) {
    if (holds && count++ == 0) first = path;
  }
};

// Makes the entries of a tree, and counts what they cannot keep.
class EntryMaker {
 public:
  EntryMaker(const Folder& root, Path real_root) : root_(root), real_root_(std::move(real_root)) {}

  Entry make(const std::string& path, const FileStatus& status) {
    const std::string name = root_.name_of(path);
    if (S_ISLNK(status.st_mode)) return make_link(path, status);
    if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode)) {
      throw Error(ErrorKind::unsupported, name, "is a special file (a pipe, a socket or a device)",
                  "move it out of the tree");
    }
    Entry entry = Entry::from(path, S_ISDIR(status.st_mode) ? EntryKind::folder : EntryKind::file, status);
    Plan plan = cobblestone_layout(Direction::encrypt, 0);
    set_input_size(plan, entry.size, name);  // refuses a file that the format cannot hold
    hard_links_.add_if(entry.kind == EntryKind::file && status.st_nlink > 1, path);
    return entry;
  }

  // An ACL is dropped, so the mode must not give anyone more than the ACL did.
  void read_attributes(std::deque<Entry>& entries) {
    std::vector<ExtendedAttributes> found(entries.size());
    for_each_in_parallel(entries.size(), [&](std::uint64_t i) {
      if (entries[i].kind != EntryKind::file && entries[i].kind != EntryKind::folder) return;
      found[i] = root_.extended_attributes_of(entries[i].path, entries[i].mode);
      entries[i].mode = found[i].safe_mode;
    });
    for (std::uint64_t i = 0; i < entries.size(); ++i) {
      acls_.add_if(found[i].has_acl, entries[i].path);
      attributes_.add_if(found[i].has_others, entries[i].path);
    }
  }

  void warn(Console& console) const {
    for (const Tally* tally : {&outside_links_, &hard_links_, &acls_, &attributes_}) {
      const std::string others = tally->count > 1 ? fmt::format(" and {} more", tally->count - 1) : "";
      if (tally->count != 0)
        console.warn(fmt::format("warning: {}{}: {}", root_.name_of(tally->first), others, tally->what));
    }
  }

 private:
  Entry make_link(const std::string& path, const FileStatus& status) {
    Entry entry = Entry::from(path, EntryKind::link, status);
    entry.data = root_.read_link(path);
    const Path target =
        (real_root_ / parent_of(path) / entry.data).lexically_normal().lexically_relative(real_root_);
    outside_links_.add_if(target.empty() || *target.begin() == "..", path);
    return entry;
  }

  const Folder& root_;
  Path real_root_;
  Tally outside_links_{"a symbolic link that leads out of the tree is saved, but what it points to is not"};
  Tally hard_links_{"hard links are not kept, so each name comes back as a file of its own"};
  Tally acls_{"ACLs are not kept, so the users and groups that they name lose their access"};
  Tally attributes_{"extended attributes are not kept"};
};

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

// A directory tree that is to be encrypted.
class PlainTreeInput final : public TreeInput {
 public:
  // The tree must not hold the key in use; `key_file` is empty for the usual one.
  PlainTreeInput(InputSpec spec, Path key_file)
      : TreeInput(std::move(spec)), key_file_(std::move(key_file)) {}

  void open(ProtectedPaths& paths) override {
    TreeInput::open(paths);
    std::error_code absent;
    selection_ = Selection::read(spec_.files_from, spec_.path, [&](const std::string& path) {
      return std::filesystem::exists(std::filesystem::symlink_status(spec_.path / path, absent));
    });
    // By its path here, for a default key that is yet to be created, and by its identity in `list`.
    if (const auto inside = key_path_within(spec_.path, key_file_); inside && selection_.includes(*inside))
      throw key_inside_error(key_path(key_file_).native(), spec_.path);
  }

  WorkList list(const JobKey& key, Console& console) override {
    WorkList work;
    work.name = spec_.path;
    work.selection = std::move(selection_);
    const Path real_root = std::filesystem::canonical(spec_.path);
    EntryMaker entries(*root_, real_root);
    work.add(entries.make("", root_->file().status()));
    work.manifest.entries[0].data = real_root;

    const auto on_fault = [&](const std::string& path, const Error& error) {
      if (!work.selection.includes(path)) return;
      work.selection.mark_found(path);
      // A folder that cannot be listed is the entry just added.
      if (work.manifest.entries.back().path != path) work.add(Entry::from(path, EntryKind::missing, {}));
      work.manifest.entries.back().kind = EntryKind::missing;
      work.fail(work.size() - 1, error);
    };
    const std::optional<FileStatus> key_status = status_of(key_path(key_file_));
    const auto visit = [&](const std::string& path, const FileStatus& status) {
      if (stop_requested()) throw stopped_error(work.name);
      if (!work.selection.includes(path)) return false;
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

    for (const std::string& path : work.selection.unfound()) {
      work.failures.emplace_back(
          ErrorKind::not_found, root_->name_of(path), "is in the list, but not in the tree",
          "correct the list, which has one path on each line; a path through a symbolic link does not count");
    }
    entries.read_attributes(work.manifest.entries);
    entries.warn(console);
    warn_of_ciphertext(work, *root_, *key.format, console);
    return work;
  }

  // Finds the files that were written, and the folders that gained names, after their turn.
  void conclude(WorkList& work) override {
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
        if (!same && (!is_folder || spec_.files_from.empty())) throw changed_error(name_of(work, i));
      } catch (const Error& error) {
        const std::lock_guard lock(mutex);
        errors.emplace(i, error);
      }
    });
    for (const auto& [i, error] : errors)
      work.entry(i).kind == EntryKind::folder ? work.failures.push_back(error) : work.fail(i, error);
    if (!folders_to_list.empty()) add_new_names(work, folders_to_list);
  }

  [[nodiscard]] std::unique_ptr<ItemReader> read(const WorkList& work, std::uint64_t index,
                                                 const StoreMaker& maker) override {
    return read_plain_file(root_->open(work.entry(index).path, O_RDONLY), work.entry(index), maker);
  }
  [[nodiscard]] std::string name_of(const WorkList& work, std::uint64_t index) const override {
    return root_->name_of(work.entry(index).path);
  }

 private:
  // The manifest must name them, or a later job on a part of the tree could take it for complete.
  void add_new_names(WorkList& work, const std::set<std::uint64_t>& folders) const {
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

  Path key_file_;
  Selection selection_;
};

}  // namespace

std::unique_ptr<Input> make_plain_tree_input(const JobSpec& spec) {
  return std::make_unique<PlainTreeInput>(spec.input, spec.key_file);
}

}  // namespace aes_cluster
