#pragma once

#include "io/console.hpp"
#include "io/folder.hpp"
#include "tree/work_list.hpp"

namespace aes_cluster {

// Gives the files and folders of a pack their attributes and ACLs, on rank 0, and tells what the destination
// would not take. For a tree that is no pack, it does nothing.
class PackExtras {
 public:
  explicit PackExtras(const WorkList& work) : work_(work) {}

  // The file has its owner and its permissions already.
  void restore(std::uint64_t index, const File& file);
  void warn(const Folder& tree, Console& console) const;

 private:
  const WorkList& work_;
  std::optional<Error> first_refusal_;
  std::uint64_t refusals_ = 0;
};

}  // namespace aes_cluster
