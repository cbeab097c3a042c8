#include "tree/entry_maker.hpp"

#include <mutex>

#include "core/parallel.hpp"
#include "io/file_system.hpp"
#include "tree/links.hpp"

namespace aes_cluster {

Entry EntryMaker::make(const std::string& path, const FileStatus& status) {
  const std::string name = root_.name_of(path);
  if (S_ISLNK(status.st_mode)) return make_link(path, status);
  Entry entry = Entry::from(path, S_ISDIR(status.st_mode) ? EntryKind::folder : EntryKind::file, status);
  Plan plan = cobblestone_layout(Direction::encrypt, 0);
  set_input_size(plan, entry.size, name);  // refuses a file that the format cannot hold
  if (!for_pack_ && entry.kind == EntryKind::file && status.st_nlink > 1) hard_links_.add(path);
  return entry;
}

Entry EntryMaker::make_link(const std::string& path, const FileStatus& status) {
  Entry entry = Entry::from(path, EntryKind::link, status);
  entry.data = root_.read_link(path);
  if (leads_outside(real_root_, path, entry.data)) outside_links_.add(path);
  return entry;
}

void EntryMaker::examine(WorkList& work) {
  std::deque<Entry>& entries = work.manifest.entries;
  std::vector<ExtendedAttributes> found(entries.size());
  std::map<std::uint64_t, Error> errors;
  std::mutex mutex;
  for_each_in_parallel(entries.size(), [&](std::uint64_t i) {
    Entry& entry = entries[i];
    if (entry.kind != EntryKind::file && entry.kind != EntryKind::folder) return;
    try {
      found[i] = root_.extended_attributes_of(entry.path, entry.mode);
      entry.mode = found[i].safe_mode;
      entry.is_mount_point =
          entry.kind == EntryKind::folder &&
          is_mount_point(root_.file().descriptor(), i == 0 ? "." : entry.path, root_.name_of(entry.path));
    } catch (const Error& error) {
      if (i == 0) throw;
      const std::lock_guard lock(mutex);
      errors.emplace(i, error);
    }
  });
  for (const auto& [i, error] : errors) work.fail(i, error);
  for (std::uint64_t i = 0; i < entries.size(); ++i) {
    if (found[i].has_acl) acls_.add(entries[i].path);
    if (found[i].has_others) attributes_.add(entries[i].path);
  }
}

std::vector<std::string> EntryMaker::warnings() const {
  std::vector<std::string> warnings = sieve_.warnings();
  for (const Tally* tally : {&outside_links_, &hard_links_, &acls_, &attributes_})
    if (tally->count != 0) warnings.push_back(tally->warning(root_));
  return warnings;
}

}  // namespace aes_cluster
