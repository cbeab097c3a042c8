#pragma once

#include "io/console.hpp"
#include "io/folder.hpp"
#include "job/work_list.hpp"

namespace aes_cluster {

// Gives the files and folders of a pack their attributes and ACLs, on rank 0, and tells what the destination
// would not take. For a tree that is no pack, it does nothing.
class PackExtras {
 public:
  explicit PackExtras(const WorkList& work) : work_(work) {}

  [[nodiscard]] bool has_any(std::uint64_t index) const {
    return work_.pack && !attributes_of(index).empty();
  }
  // The file has its owner and its permissions already.
  void restore(std::uint64_t index, const File& file);
  void warn(const Folder& tree, Console& console) const;

 private:
  [[nodiscard]] const FileAttributes& attributes_of(std::uint64_t index) const {
    return work_.pack->layout.attributes_of(work_.pack->first_name_of(index));
  }

  const WorkList& work_;
  std::optional<Error> first_refusal_;
  std::uint64_t refusals_ = 0;
};

}  // namespace aes_cluster
