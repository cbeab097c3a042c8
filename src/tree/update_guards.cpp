#include "tree/update_guards.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

namespace aes_cluster {

void check_input_is_not_empty(const WorkList& work, const Manifest& published, const Path& output) {
  const Path input = work.name;
  const auto has_files = [](const Manifest& manifest) {
    return std::ranges::any_of(manifest.entries,
                               [](const Entry& entry) { return entry.kind != EntryKind::folder; });
  };
  if (!has_files(published)) return;
  const auto is_data = [](const std::string& name) { return name != "lost+found"; };
  if (work.selection.everything() ? has_files(work.manifest) : std::ranges::any_of(names_in(input), is_data))
    return;
  throw Error(
      ErrorKind::missing, input.native(),
      fmt::format("is empty, so nothing was deleted from {}", output.native()),
      "check that its file system is mounted; if it should be empty, remove the encrypted tree yourself");
}

void check_the_list(WorkList& work, const Manifest& published, const Path& output, bool deletes,
                    Console& console) {
  if (work.selection.everything()) return;
  const Path input = work.name;
  std::unordered_set<std::string> names;
  for (const Entry& entry : published.entries) {
    work.selection.check_is_not_meant(entry.path);
    names.insert(work.name_of(entry));
  }
  std::unordered_set<std::string> messages;
  for (const Error& error : work.selection.unfound_errors(
           input, "the tree", "correct the list, or add --delete to remove it from the encrypted tree")) {
    if (!deletes) throw Error(error);
    // An earlier run may have deleted it.
    if (!names.contains(error.path()))
      console.warn(fmt::format("warning: {}, nor in {}", error.what(), output.native()));
    messages.insert(error.what());
  }
  std::erase_if(work.failures, [&](const Error& error) { return messages.contains(error.what()); });
}

}  // namespace aes_cluster
