#include "tree/name_collisions.hpp"

#include <fmt/core.h>

namespace aes_cluster {
namespace {

std::string input_name(const WorkList& work, std::uint64_t index) {
  return Path(work.name) / work.entry(index).path;
}

Error collision_error(const WorkList& work, OutputNames names, std::uint64_t index,
                      const std::string& other) {
  return {ErrorKind::collision, input_name(work, index),
          fmt::format("its name collides with {} on the output's file system, which does not tell them apart",
                      other),
          names.is_encrypted
              ? "rename one of them; if one is the other's new name, update the tree with both in the list, "
                "or with no list"
              : "decrypt to a file system that tells them apart, or pick one with --files-from"};
}

// On an input that tells the cases apart, "A" may have been deleted and an unrelated "a" made.
bool is_renamed_to(const Entry& old, const Entry& now) {
  if (old.kind != now.kind) return false;
  return !old.is_file() || Path(old.path).filename() == Path(now.path).filename() ||
         (old.size == now.size && same_time(old.modified, now.modified));
}

}  // namespace

Displaced find_displaced(const WorkList& work, OutputNames names,
                         const std::function<bool(std::uint64_t index)>& is_gone) {
  std::vector<std::uint64_t> gone;
  for (std::uint64_t i = 1; i < work.size(); ++i) {
    if (is_gone(i)) gone.push_back(i);
  }
  // Links have no names in an encrypted tree, so they get keys that no file or folder has.
  const auto key_of = [&](const Entry& entry) {
    const std::string key = names.key_of(names.path_of(entry));
    return entry.kind <= EntryKind::file ? key : key + '\0';
  };
  std::unordered_map<std::string, std::uint64_t> wanted;
  for (std::uint64_t i = 1; !gone.empty() && i < work.size(); ++i) {
    if (!work.items[i].skipped()) wanted.emplace(key_of(work.entry(i)), i);
  }

  Displaced displaced;
  std::unordered_map<std::string_view, std::uint64_t> successors_of_folders;
  for (const std::uint64_t index : gone) {
    const Entry& entry = work.entry(index);
    const auto heir = wanted.find(key_of(entry));
    const auto above = successors_of_folders.find(parent_of(entry.path));
    const bool loses_its_name = heir != wanted.end() && entry.kind <= EntryKind::file;
    if (!loses_its_name && above == successors_of_folders.end()) continue;
    const std::uint64_t successor = heir != wanted.end() ? heir->second : above->second;
    displaced.gone.emplace(index, successor);
    displaced.successors.insert(successor);
    if (heir != wanted.end() && is_renamed_to(entry, work.entry(successor))) displaced.renamed.insert(index);
    if (entry.kind == EntryKind::folder) successors_of_folders.emplace(entry.path, successor);
  }
  return displaced;
}

void fail_colliding_names(WorkList& work, OutputNames names,
                          const std::function<bool(std::uint64_t index)>& is_published) {
  // Where case counts, only a file "a" and a folder "a.enc" can meet.
  const auto could_meet = [](const Entry& entry) {
    return entry.kind == EntryKind::folder && entry.path.ends_with(".enc");
  };
  if (!names.ignores_case && !(names.is_encrypted && std::ranges::any_of(work.manifest.entries, could_meet)))
    return;
  std::unordered_map<std::string, std::uint64_t> owners;
  const auto claim_name = [&](std::uint64_t index) {
    const Entry& entry = work.entry(index);
    if (entry.kind == EntryKind::missing || (names.is_encrypted && entry.kind == EntryKind::link)) return;
    const std::string path = names.path_of(work.entry(index));
    const auto [owner, is_free] = owners.emplace(names.key_of(path), index);
    if (is_free) return;
    const std::string other = input_name(work, owner->second);
    if (path != names.path_of(work.entry(owner->second)))
      return work.fail(index, collision_error(work, names, index, other));
    throw Error(ErrorKind::usage, input_name(work, index),
                fmt::format("would collide with {} once files end in .enc", other), "rename one of them");
  };
  for (std::uint64_t i = 1; i < work.size(); ++i) {
    if (is_published(i)) claim_name(i);
  }
  for (std::uint64_t i = 1; i < work.size(); ++i) {
    if (!is_published(i) && !work.items[i].skipped()) claim_name(i);
  }
}

Error collision_in(const Folder& tree, const WorkList& work, OutputNames names, std::uint64_t index) {
  const auto taken = tree.status_of(names.path_of(work.entry(index)));
  for (std::uint64_t i = 1; taken && i < work.size(); ++i) {
    if (i == index || work.items[i].skipped() ||
        parent_of(work.entry(i).path) != parent_of(work.entry(index).path))
      continue;
    const auto other = tree.status_of(names.path_of(work.entry(i)));
    if (other && same_file(*other, *taken)) return collision_error(work, names, index, input_name(work, i));
  }
  return collision_error(work, names, index, "another name in its folder");
}

}  // namespace aes_cluster
