#include "tree/survey.hpp"

#include "archive/encrypted_tree.hpp"
#include "archive/tree_differences.hpp"
#include "core/parallel.hpp"

namespace aes_cluster {

std::optional<FileStatus> status_if_examinable(const Folder& tree, const std::string& path) try {
  return tree.status_of(path);
} catch (const Error&) {
  return std::nullopt;
}

void survey_encrypted_tree(const Folder& tree, const WorkList& work, bool reads_headers, bool opens_folders,
                           Published& published) {
  published.copies.assign(work.size(), Copy::sound);
  for (std::uint64_t i = 0; i < work.size(); ++i) {
    const Entry* const listed = published.listed_at(i);
    if (listed == nullptr || listed->kind != EntryKind::folder) continue;
    const auto status = tree.status_of(listed->path);
    if (status && S_ISDIR(status->st_mode) && (status->st_mode & 0500) == 0500) continue;
    published.copies[i] = status ? Copy::other : Copy::absent;
    published.is_outdated = true;  // the folder gets its permissions back with the next manifest
    if (opens_folders) tree.make_folder(listed->path);
  }
  for_each_in_parallel(work.size(), [&](std::uint64_t i) {
    const Entry* const listed = published.listed_at(i);
    const bool is_listed = listed != nullptr && listed->is_file();
    const bool reads_header = reads_headers && is_listed && work.selection.includes(listed->path);
    if (!is_listed && !work.entry(i).is_file()) return;
    if (is_listed && (reads_header ? holds_file(tree, *listed) : seems_to_hold(tree, *listed))) return;
    published.copies[i] =
        status_if_examinable(tree, work.entry(i).path + ".enc") ? Copy::other : Copy::absent;
  });
}

Copy survey_plain_entry(const Folder& tree, WorkList& work, std::uint64_t index, const FileStatus& status) {
  if (work.entry(index).kind == EntryKind::hard_link) work.turn_into_file(index);
  return difference_of(tree, TreeSide::plain, work.entry(index), status) ? Copy::other : Copy::sound;
}

}  // namespace aes_cluster
