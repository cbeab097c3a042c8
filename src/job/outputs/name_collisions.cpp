#include "job/outputs/name_collisions.hpp"

#include <fmt/core.h>

#include "io/folder_abilities.hpp"

namespace aes_cluster {
namespace {

std::string input_name(const WorkList& work, std::uint64_t index) {
  return Path(work.name) / work.entry(index).path;
}

Error collision_error(const WorkList& work, std::uint64_t index, const std::string& other) {
  return {ErrorKind::collision, input_name(work, index),
          fmt::format("its name collides with {} on the output's file system, which does not tell them apart",
                      other),
          work.direction == Direction::encrypt
              ? "rename one of them"
              : "decrypt to a file system that tells them apart, or pick one with --files-from"};
}

}  // namespace

void fail_colliding_names(WorkList& work, bool ignores_case,
                          const std::function<bool(std::uint64_t index)>& is_published) {
  const bool encrypting = work.direction == Direction::encrypt;
  // Where case counts, only a file "a" and a folder "a.enc" can meet.
  const auto could_meet = [](const Entry& entry) {
    return entry.kind == EntryKind::folder && entry.path.ends_with(".enc");
  };
  if (!ignores_case && !(encrypting && std::ranges::any_of(work.manifest.entries, could_meet))) return;
  std::unordered_map<std::string, std::uint64_t> owners;
  const auto claim_name = [&](std::uint64_t index) {
    const Entry& entry = work.entry(index);
    if (entry.kind == EntryKind::missing || (encrypting && entry.kind == EntryKind::link)) return;
    const std::string path = work.output_path(index);
    const auto [owner, is_free] = owners.emplace(ignores_case ? fold_case(path) : path, index);
    if (is_free) return;
    const std::string other = input_name(work, owner->second);
    if (path != work.output_path(owner->second)) return work.fail(index, collision_error(work, index, other));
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

Error collision_in(const Folder& tree, const WorkList& work, std::uint64_t index) {
  const auto taken = tree.status_of(work.output_path(index));
  for (std::uint64_t i = 1; taken && i < work.size(); ++i) {
    if (i == index || work.items[i].skipped() ||
        parent_of(work.entry(i).path) != parent_of(work.entry(index).path))
      continue;
    const auto other = tree.status_of(work.output_path(i));
    if (other && same_file(*other, *taken)) return collision_error(work, index, input_name(work, i));
  }
  return collision_error(work, index, "another name in its folder");
}

}  // namespace aes_cluster
