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
              ? "rename one of them"
              : "decrypt to a file system that tells them apart, or pick one with --files-from"};
}

}  // namespace

void check_names_of_the_gone_are_not_needed(const WorkList& work, OutputNames names,
                                            const std::set<std::uint64_t>& gone) {
  const auto key_of = [&](std::uint64_t index) { return names.key_of(names.path_of(work.entry(index))); };
  const auto has_a_name = [&](std::uint64_t index) { return work.entry(index).kind <= EntryKind::file; };
  std::unordered_map<std::string, std::uint64_t> taken;
  for (const std::uint64_t index : gone) {
    if (has_a_name(index)) taken.emplace(key_of(index), index);
  }
  for (std::uint64_t i = 1; !taken.empty() && i < work.size(); ++i) {
    if (!has_a_name(i) || work.items[i].skipped() || gone.contains(i)) continue;
    const auto owner = taken.find(key_of(i));
    if (owner == taken.end()) continue;
    throw Error(ErrorKind::collision, work.name_of(i),
                fmt::format("needs the name that the copy of {} still has", work.name_of(owner->second)),
                "first delete that alone, with --update --delete and a --files-from that lists it");
  }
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
