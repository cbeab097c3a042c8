#include "tree/found_folders.hpp"

#include "archive/manifest_file.hpp"

namespace aes_cluster {
namespace {

constexpr const char* role = "folders";

}  // namespace

FoundFolders::FoundFolders(const WorkList& work, const JobKey& key, const Path& output)
    : work_(work), key_(key) {
  const Path path = companion_of(working_name_of(output), role);
  if (!link_status_of(path)) return;
  try {
    for (const Entry& entry : read_manifest(File::open(path, O_RDONLY), key, role).entries)
      recorded_.emplace(entry.path, entry);
  } catch (const Error& error) {
    if (error.code() != ExitCode::wrong_key)
      throw error.with_hint("remove it, and check the permissions of the folders");
  }
}

void FoundFolders::add(std::uint64_t index, const FileStatus& status) {
  Entry now = Entry::from(work_.entry(index).path, EntryKind::folder, status);
  if (const auto recorded = recorded_.find(now.path); recorded != recorded_.end()) {
    if (recorded->second.kind == EntryKind::missing) return;
    if (now.mode == (recorded->second.mode | 0700)) now = recorded->second;
  }
  found_.emplace(index, std::move(now));
}

void FoundFolders::save(Staging& staging) const {
  Manifest record;
  for (std::uint64_t i = 0; i < work_.size(); ++i) {
    if (work_.is_wanted(i, EntryKind::folder))
      record.entries.push_back(contains(i) ? found_.at(i)
                                           : Entry::from(work_.entry(i).path, EntryKind::missing, {}));
  }
  staging.write(role, seal_manifest(record, key_, role));
}

void FoundFolders::close(const Folder& tree, bool syncs) const {
  for (auto found = found_.rbegin(); found != found_.rend(); ++found) {
    const Entry& before = found->second;
    Metadata metadata{.mode = before.mode, .owner = before.owner};
    if (same_time(before.modified, work_.entry(found->first).modified)) metadata.modified = before.modified;
    const File folder = tree.open(before.path, O_RDONLY | O_DIRECTORY);
    set_metadata(folder, metadata);
    if (syncs) sync_folder(folder);
  }
}

}  // namespace aes_cluster
