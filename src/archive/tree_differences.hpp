#pragma once

#include "archive/contents.hpp"
#include "io/folder.hpp"

namespace aes_cluster {

enum class TreeSide { encrypted, plain };

struct TreeDifference {
  std::optional<std::uint64_t> index;  // of the entry; nothing for a name that the manifest lacks
  Error error;
  bool only_size = false;  // it is a regular file, and can be read
};

// Holds a tree on disk against the entries that are wanted, without reading any file. The regular files
// of the plain side are left to whoever compares their contents.
std::vector<TreeDifference> find_differences(const Folder& root, TreeSide side, const Contents& contents,
                                             const Wanted& wanted);

// The difference between an entry and what lies under its name, if there is one.
std::optional<TreeDifference> difference_of(const Folder& root, TreeSide side, const Entry& entry,
                                            const std::optional<FileStatus>& status);

}  // namespace aes_cluster
