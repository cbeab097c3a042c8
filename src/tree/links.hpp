#pragma once

#include "io/folder.hpp"

namespace aes_cluster {

// Whether a link at `path` that holds `target` leads out of the tree, going by its text alone.
bool leads_outside(const Path& real_root, const std::string& path, const std::string& target);

// What must hold of each entry of a tree whose links are followed.
class FollowedLinks {
 public:
  // `output` is empty if the job writes to no path.
  FollowedLinks(const Folder& root, Path output);

  // The failure of a link that leads to nothing, or in a circle. `status` is what the folder gives for
  // `path`. Throws if the job would read its own output.
  [[nodiscard]] std::optional<Error> fault_of(const std::string& path, const FileStatus& status) const;

 private:
  [[nodiscard]] bool leads_in_a_circle(const std::string& path, const Path& target) const;
  [[nodiscard]] Error output_error(const std::string& path) const;

  const Folder& root_;
  Path output_;
  Path real_output_;
  std::optional<FileStatus> output_folder_;  // it takes the job's working files too
};

}  // namespace aes_cluster
