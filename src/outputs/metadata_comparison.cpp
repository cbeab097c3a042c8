#include "outputs/metadata_comparison.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <mutex>

#include "archive/tree_differences.hpp"
#include "core/parallel.hpp"
#include "core/stop.hpp"

namespace aes_cluster {
namespace {

struct KeptMetadata {
  std::uint32_t mode = 0;
  std::uint32_t owner = 0;
  std::uint32_t group = 0;
  timespec modified{};
  FileAttributes attributes;
};

KeptMetadata kept_of(const Entry& entry, FileAttributes attributes) {
  // The mode of a symbolic link means nothing.
  return {entry.kind == EntryKind::link ? 0 : entry.mode, entry.owner, entry.group, entry.modified,
          std::move(attributes)};
}

// Lustre keeps whole seconds, and some other file systems microseconds or tenths of one.
bool is_rounded_down(timespec found, timespec kept) {
  return std::ranges::any_of(std::array{100L, 1'000L, 1'000'000'000L}, [&](long step) {
    return same_time(found, {kept.tv_sec, kept.tv_nsec / step * step});
  });
}

// What --unpack makes of an entry, if the copy gets the group and the precision of time that `found` has.
KeptMetadata as_unpacked(KeptMetadata kept, const KeptMetadata& found, bool is_trusted) {
  const uid_t user = geteuid();
  if (is_rounded_down(found.modified, kept.modified)) kept.modified = found.modified;
  if (is_trusted && user == 0) return kept;

  std::erase_if(kept.attributes,
                [](const auto& each) { return !is_user_attribute(each.first) && !is_acl(each.first); });
  if (!is_trusted) {
    if (const auto acl = kept.attributes.find(access_acl_name); acl != kept.attributes.end())
      kept.mode = mode_without_acl(acl->second, kept.mode);
    std::erase_if(kept.attributes, [](const auto& each) { return is_acl(each.first); });
  }
  if (std::exchange(kept.owner, user) != user || !is_trusted) kept.mode &= ~mode_t{S_ISUID};
  if (kept.group != found.group || !is_trusted) kept.mode &= ~mode_t{S_ISGID};
  if (std::exchange(kept.group, found.group) == found.group) return kept;

  // In another group, that group and the others each get only what both had.
  const mode_t common = kept.mode >> 3 & kept.mode & 7;
  kept.mode = (kept.mode & ~mode_t{077}) | common << 3 | common;
  for (auto& [name, value] : kept.attributes) {
    if (is_acl(name)) value = acl_for_another_group(value);
    if (name == access_acl_name) kept.mode = mode_with_acl(value, kept.mode);
  }
  return kept;
}

// In words. It is empty if the two are equal.
std::string differences_of(const KeptMetadata& found, const KeptMetadata& kept) {
  std::vector<std::string> all;
  if (found.mode != kept.mode) all.push_back(fmt::format("mode ({:04o}, not {:04o})", found.mode, kept.mode));
  if (found.owner != kept.owner) all.push_back(fmt::format("owner ({}, not {})", found.owner, kept.owner));
  if (found.group != kept.group) all.push_back(fmt::format("group ({}, not {})", found.group, kept.group));
  if (!same_time(found.modified, kept.modified)) all.emplace_back("modification time");
  FileAttributes either = found.attributes;
  either.insert(kept.attributes.begin(), kept.attributes.end());
  for (const auto& [name, value] : either) {
    if (found.attributes.contains(name) && kept.attributes.contains(name) &&
        kept.attributes.at(name) == value)
      continue;
    all.push_back(name == access_acl_name    ? "ACL"
                  : name == default_acl_name ? "default ACL"
                                             : "attribute " + name);
  }
  return fmt::format("{}", fmt::join(all, ", "));
}

class MetadataComparison {
 public:
  MetadataComparison(WorkList& work, const Folder& root) : work_(work), root_(root), files_(work.size()) {}

  void run(Console& console) {
    for_each_in_parallel(work_.size(), [&](std::uint64_t i) {
      if (stop_requested()) throw stopped_error(work_.name);
      try {
        compare(i);
      } catch (const Error& error) {
        const std::lock_guard lock(mutex_);
        failures_.emplace(i, error);
      }
    });
    compare_hard_links();
    for (const auto& [i, error] : failures_) work_.fail(i, error);
    if (excused_.empty()) return;
    const auto& [first, differences] = *excused_.begin();
    console.warn(fmt::format(
        "warning: {} differs from the pack in its {}{}. That passes, since --unpack would restore no more "
        "here",
        name_of(first), differences,
        excused_.size() > 1 ? fmt::format(", and {} more differ in such ways", excused_.size() - 1) : ""));
  }

 private:
  // Some network and FUSE file systems give one number to several files, so the change time counts too.
  using FileNumber = std::tuple<dev_t, ino_t, time_t, long>;
  struct FoundFile {
    bool is_there = false;
    std::optional<FileNumber> number;  // if it has several names
  };

  [[nodiscard]] std::string name_of(std::uint64_t index) const {
    return root_.name_of(work_.entry(index).path);
  }

  [[nodiscard]] Error difference(std::uint64_t index, const std::string& cause) const {
    return {ErrorKind::differs, name_of(index), cause,
            "keep the original, or pack it again; if only names and contents matter, add --contents-only"};
  }

  void compare(std::uint64_t index) {
    const Entry& entry = work_.entry(index);
    const Item item = work_.items[index];
    // A folder that is only on the way to a listed file may have been there before that was unpacked.
    if (item.skipped() || item.is_published() || !work_.selection.takes_all_of(entry.path)) return;
    const std::optional<FileStatus> status = root_.status_of(entry.path);
    if (difference_of(root_, TreeSide::plain, entry, status) || !status) return;  // that has been reported

    files_[index].is_there = entry.is_file();
    if (entry.is_file() && status->st_nlink > 1)
      files_[index].number = {status->st_dev, status->st_ino, status->st_ctim.tv_sec,
                              status->st_ctim.tv_nsec};

    const FileAttributes* const attributes = work_.attributes_of(index);
    const KeptMetadata kept = kept_of(entry, attributes != nullptr ? *attributes : FileAttributes());
    KeptMetadata found = kept_of(
        Entry::from("", entry.kind, *status),
        entry.kind == EntryKind::link ? FileAttributes() : read_attributes(root_.open(entry.path, O_RDONLY)));
    // Any name that comes or goes changes a folder's time, be it excluded or one that has been reported.
    if (entry.kind == EntryKind::folder && (work_.selection.may_exclude() || !work_.failures.empty()))
      found.modified = kept.modified;

    std::string differences = differences_of(found, kept);
    if (differences.empty()) return;
    if (!differences_of(found, as_unpacked(kept, found, work_.is_trusted)).empty())
      throw difference(index, "differs from the pack in its " + differences);
    const std::lock_guard lock(mutex_);
    excused_.emplace(index, std::move(differences));
  }

  // Each name must belong with the same first name on both sides.
  void compare_hard_links() {
    std::vector<std::uint64_t> first_in_pack(work_.size(), unbounded);
    std::map<FileNumber, std::uint64_t> first_in_folder;
    for (std::uint64_t i = 0; i < work_.size(); ++i) {
      const auto& [is_there, number] = files_[i];
      if (!is_there) continue;
      std::uint64_t& packed = first_in_pack[work_.first_name_of(i)];
      packed = std::min(packed, i);
      const std::uint64_t found = number ? first_in_folder.emplace(*number, i).first->second : i;
      if (found == packed) continue;
      failures_.emplace(
          i,
          difference(i, packed != i
                            ? fmt::format("is a hard link to {} in the pack, but not here", name_of(packed))
                            : fmt::format("is a hard link to {} here, but not in the pack", name_of(found))));
    }
  }

  WorkList& work_;
  const Folder& root_;
  std::vector<FoundFile> files_;  // for each entry

  std::mutex mutex_;
  std::map<std::uint64_t, Error> failures_;
  std::map<std::uint64_t, std::string> excused_;
};

}  // namespace

void compare_pack_metadata(WorkList& work, const Folder& root, Console& console) {
  // Where a pack has lost headers, the folders above its files are made up.
  if (work.manifest.complete) MetadataComparison(work, root).run(console);
}

}  // namespace aes_cluster
