#include "tree/sieve.hpp"

#include <algorithm>

namespace aes_cluster {

void Sieve::sift(const std::string& path, const FileStatus& status, Selection& selection) {
  if (S_ISDIR(status.st_mode)) return selection.note_folder(path);
  const bool is_special = !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode);
  // Some network and FUSE file systems give one number to several files, so the time must fit too.
  const bool is_log = std::ranges::any_of(logs_, [&](const FileStatus& log) {
    return same_file(log, status) && status.st_mtime >= log.st_mtime;
  });
  if ((!is_special && !is_log) || !selection.includes(path)) return;
  (is_special ? special_files_ : own_logs_).add_if(true, path);
  selection.leave_out(path);
}

std::vector<std::string> Sieve::new_names_in(const std::string& folder,
                                             const std::unordered_map<std::string_view, std::uint64_t>& known,
                                             Selection& selection) {
  std::vector<std::string> names = root_.list(folder);
  std::erase_if(names, [&](const std::string& path) {
    const auto status = known.contains(path) ? std::nullopt : root_.status_of(path);
    if (status) sift(path, *status, selection);
    return !status || !selection.includes(path);
  });
  return names;
}

std::vector<std::string> Sieve::warnings() const {
  std::vector<std::string> warnings;
  for (const Tally* tally : {&special_files_, &own_logs_}) tally->add_warning_to(warnings, root_);
  return warnings;
}

}  // namespace aes_cluster
