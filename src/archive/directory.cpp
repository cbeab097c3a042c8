#include "archive/directory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "io/folder.hpp"

namespace aes_cluster {

Directory::Directory(const Manifest& manifest)
    : entries_(manifest.entries),
      folders_(entries_.size()),
      by_folder_(entries_.size() - 1),
      starts_(entries_.size() + 1) {
  const auto count = narrow<std::uint32_t>(entries_.size());
  std::unordered_map<std::string_view, std::uint32_t> folder_numbers{{"", 0}};
  for (std::uint32_t i = 1; i < count; ++i) {
    folders_[i] = folder_numbers.at(parent_of(entries_[i].path));
    ++starts_[folders_[i] + 1];
    if (entries_[i].kind == EntryKind::folder) folder_numbers.emplace(entries_[i].path, i);
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());

  std::vector<std::uint32_t> next = starts_;
  for (std::uint32_t i = 1; i < count; ++i) by_folder_[next[folders_[i]]++] = i;
  for (std::uint32_t i = 0; i < count; ++i) {
    std::sort(by_folder_.begin() + starts_[i], by_folder_.begin() + starts_[i + 1],
              [&](std::uint32_t a, std::uint32_t b) { return entries_[a].path < entries_[b].path; });
  }
}

std::string_view Directory::name_of(std::uint64_t index) const {
  const std::string_view path = entries_[index].path;
  return path.substr(path.rfind('/') + 1);
}

std::span<const std::uint32_t> Directory::entries_in(std::uint64_t folder) const {
  return std::span(by_folder_).subspan(starts_[folder], starts_[folder + 1] - starts_[folder]);
}

std::optional<std::uint64_t> Directory::find(std::uint64_t folder, std::string_view name) const {
  const std::span<const std::uint32_t> all = entries_in(folder);
  const auto found = std::ranges::lower_bound(all, name, {}, [&](std::uint32_t i) { return name_of(i); });
  return found != all.end() && name_of(*found) == name ? std::optional<std::uint64_t>(*found) : std::nullopt;
}

std::uint64_t Directory::resolve(std::string_view path, bool follows_last_link,
                                 const std::string& root_name) const {
  const auto failure = [&](int system_cause, std::string_view cause) {
    return Error(fmt::format("{}: {}: {}", root_name, path, cause),
                 {.kind = ErrorKind::not_found, .system_cause = system_cause, .path = root_name});
  };
  constexpr int most_links = 40;  // as in Linux
  int links = 0;
  std::uint64_t reached = 0;
  std::string rest(path);
  for (bool has_more = true; has_more;) {
    if (entries_[reached].kind != EntryKind::folder)
      throw failure(ENOTDIR, fmt::format("{} is not a folder", entries_[reached].path));
    const std::size_t slash = rest.find('/');
    has_more = slash != std::string::npos;
    const std::string name = rest.substr(0, slash);
    rest.erase(0, has_more ? slash + 1 : rest.size());
    if (name.empty() || name == ".") continue;
    if (name == ".." && reached == 0) throw failure(ENOENT, "leads out of the archive");
    const std::optional<std::uint64_t> found = name == ".." ? folder_of(reached) : find(reached, name);
    if (!found) throw failure(ENOENT, "is not in the archive");

    const Entry& entry = entries_[*found];
    if (entry.kind != EntryKind::link || (!has_more && !follows_last_link)) {
      reached = *found;
      continue;
    }
    if (++links > most_links) throw failure(ELOOP, "leads through too many symbolic links");
    if (entry.data.starts_with('/')) throw failure(ENOENT, "leads out of the archive");
    rest.insert(0, entry.data + (has_more ? "/" : ""));
    has_more = true;
  }
  return reached;
}

}  // namespace aes_cluster
