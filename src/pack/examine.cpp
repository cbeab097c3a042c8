#include "pack/examine.hpp"

#include <mutex>

#include "core/parallel.hpp"
#include "core/stop.hpp"
#include "format/plain_file.hpp"

namespace aes_cluster {
namespace {

// Nothing for a file without holes. GNU tar needs extents of whole blocks.
std::optional<Extents> find_extents(const File& file, const FileStatus& status, bool reads_holes) {
  if (status.st_blocks * S_BLKSIZE >= status.st_size) return std::nullopt;
  const Range whole{0, size_of(status)};
  RangeSet data;
  for (const Range range : (reads_holes ? data_ranges_of : reported_data_of)(file, whole.end).ranges())
    data.add(overlap(widened(range, tar_block_bytes), whole));
  return data.size() == whole.size() ? std::nullopt : std::optional(Extents(data.ranges()));
}

class Examiner {
 public:
  Examiner(const Folder& root, PackIndex& index, bool reads_holes)
      : root_(root), index_(index), reads_holes_(reads_holes) {}

  std::vector<Error> run() {
    for_each_entry([&](std::uint64_t i) { examine(i); });
    join_hard_links();
    index_.layout.members.resize(index_.manifest.entries.size());
    if (failures_.empty()) {
      for_each_entry([&](std::uint64_t i) {
        index_.layout.members[i].header_bytes = write_tar_header(tar_member_of(index_, i)).size();
      });
    }
    std::vector<Error> failures;
    failures.reserve(failures_.size());
    for (const auto& [i, error] : failures_) failures.push_back(error);
    return failures;
  }

 private:
  void for_each_entry(const std::function<void(std::uint64_t)>& action) {
    constexpr unsigned thread_limit = 16;
    const auto attempt = [&](std::uint64_t i) {
      if (stop_requested()) throw stopped_error(root_.name_of(""));
      try {
        action(i);
      } catch (const Error& error) {
        if (error.kind() == ErrorKind::stopped) throw;
        const std::lock_guard lock(mutex_);
        failures_.emplace(i, error);
      }
    };
    for_each_in_parallel(index_.manifest.entries.size(), attempt, thread_limit);
  }

  void examine(std::uint64_t i) {
    const Entry& entry = index_.manifest.entries[i];
    const bool is_file = entry.kind == EntryKind::file;
    if (!is_file && entry.kind != EntryKind::folder) return;
    const File file = root_.open(entry.path, O_RDONLY);
    if (is_file) wait_until_changes_show(entry.modified, entry.changed);
    const FileStatus status = is_file ? check_is_unchanged(file, entry) : file.status();
    std::optional<Extents> extents = is_file ? find_extents(file, status, reads_holes_) : std::nullopt;
    FileAttributes attributes = read_attributes(file);
    const bool has_other_names = is_file && status.st_nlink > 1;
    if (!extents && attributes.empty() && !has_other_names) return;
    const std::lock_guard lock(mutex_);
    if (extents) index_.layout.extents.emplace(i, std::move(*extents));
    if (!attributes.empty()) index_.layout.attributes.emplace(i, std::move(attributes));
    if (has_other_names) linked_.push_back({status.st_dev, status.st_ino, i});
  }

  // The first name of a file holds its data.
  void join_hard_links() {
    std::ranges::sort(linked_);
    for (std::size_t first = 0, i = 1; i < linked_.size(); ++i) {
      const Entry& target = index_.manifest.entries[linked_[first].entry];
      Entry& entry = index_.manifest.entries[linked_[i].entry];
      // Some network and FUSE file systems give one number to several files.
      if (linked_[i].device != linked_[first].device || linked_[i].inode != linked_[first].inode ||
          !entry.same_version(target)) {
        first = i;
        continue;
      }
      entry.kind = EntryKind::hard_link;
      entry.size = 0;
      entry.data = target.path;
      index_.layout.extents.erase(linked_[i].entry);
      // Some readers of a tar give a file the mode of its last name, so each name needs the ACL.
      if (const auto found = index_.layout.attributes.find(linked_[i].entry);
          found != index_.layout.attributes.end())
        std::erase_if(found->second, [](const auto& each) { return each.first != access_acl_name; });
    }
  }

  struct Linked {
    dev_t device;
    ino_t inode;
    std::uint64_t entry;

    friend auto operator<=>(const Linked&, const Linked&) = default;
  };

  const Folder& root_;
  PackIndex& index_;
  bool reads_holes_;
  std::mutex mutex_;
  std::vector<Linked> linked_;
  std::map<std::uint64_t, Error> failures_;
};

}  // namespace

std::vector<Error> examine_for_pack(const Folder& root, PackIndex& index, bool reads_holes) {
  return Examiner(root, index, reads_holes).run();
}

TarMember tar_member_of(const PackIndex& index, std::uint64_t number) {
  const std::string& root = index.layout.root_name;
  TarMember member{index.manifest.entries[number], std::nullopt, index.layout.attributes_of(number)};
  Entry& entry = member.entry;
  entry.path = entry.path.empty() ? root : root + '/' + entry.path;
  if (entry.kind == EntryKind::hard_link) entry.data = root + '/' + entry.data;
  if (const Extents* const extents = index.layout.extents_of(number)) member.extents = extents->ranges();
  return member;
}

}  // namespace aes_cluster
