#include "tree/sieve.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace aes_cluster {
namespace {

constexpr std::string_view own_log_cause = ": this job's own output goes there, so it is left out";

}  // namespace

void Sieve::sift(const std::string& path, const FileStatus& status, Selection& selection) {
  if (S_ISDIR(status.st_mode)) return selection.note_folder(path);
  const bool is_special = !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode);
  // Some network and FUSE file systems give one number to several files, so the time must fit too.
  const bool is_log = std::ranges::any_of(logs_, [&](const FileStatus& log) {
    return same_file(log, status) && status.st_mtime >= log.st_mtime;
  });
  if ((!is_special && !is_log) || !selection.includes(path)) return;
  selection.leave_out(path);
  if (is_special) return special_files_.add(path);
  log_warnings_.push_back(fmt::format("warning: {}{}", root_.name_of(path), own_log_cause));
}

void Sieve::sift_earlier_log(const std::string& path, Selection& selection) try {
  const auto status = root_.status_of(path);
  if (!status || !S_ISREG(status->st_mode)) return;
  std::string end(std::min(size_of(*status), mib), '\0');
  root_.open(path, O_RDONLY).read_at(size_of(*status) - end.size(), writable_bytes(end));
  if (end.find(printable(fmt::format("/{}{}", Path(path).filename().native(), own_log_cause))) ==
      std::string::npos)
    return;
  log_warnings_.push_back(
      fmt::format("warning: {}: is the log of an earlier job, which left it out", root_.name_of(path)));
  selection.leave_out(path);
} catch (const Error&) {
  return;  // it is reported as any other name that the archive lacks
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
  std::vector<std::string> warnings = log_warnings_;
  if (special_files_.count != 0) warnings.push_back(special_files_.warning(root_));
  return warnings;
}

}  // namespace aes_cluster
