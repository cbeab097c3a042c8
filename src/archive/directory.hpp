#pragma once

#include <span>

#include "format/manifest.hpp"

namespace aes_cluster {

// Finds a manifest's entries by their names, as a file system does. Entries are known by their numbers, and
// the root is 0. It takes 12 bytes for each.
class Directory {
 public:
  // The entries must form a tree, and outlive this.
  explicit Directory(const Manifest& manifest);

  // The last part of its path.
  [[nodiscard]] std::string_view name_of(std::uint64_t index) const;
  // That of the root is the root.
  [[nodiscard]] std::uint64_t folder_of(std::uint64_t index) const { return folders_[index]; }
  // In the order of their names' bytes.
  [[nodiscard]] std::span<const std::uint32_t> entries_in(std::uint64_t folder) const;
  [[nodiscard]] std::optional<std::uint64_t> find(std::uint64_t folder, std::string_view name) const;

  // Finds a path from the root, through any symbolic links that stay inside. It follows one at the end only
  // if told to. Errors call the root `root_name`, and have the errno that a file system would give.
  [[nodiscard]] std::uint64_t resolve(std::string_view path, bool follows_last_link,
                                      const std::string& root_name) const;

 private:
  const std::deque<Entry>& entries_;
  std::vector<std::uint32_t> folders_;
  std::vector<std::uint32_t> by_folder_;  // all entries but the root, ordered by folder and then by name
  std::vector<std::uint32_t> starts_;     // where each entry's contents begin in that, and then its end
};

}  // namespace aes_cluster
