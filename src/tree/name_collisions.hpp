#pragma once

#include "io/folder.hpp"
#include "io/folder_abilities.hpp"
#include "tree/work_list.hpp"

namespace aes_cluster {

// How entries are named in an output tree.
struct OutputNames {
  bool is_encrypted = false;
  bool ignores_case = false;

  [[nodiscard]] std::string path_of(const Entry& entry) const {
    return is_encrypted ? entry.encrypted_path() : entry.path;
  }
  // Equal for two paths that the file system may take for one.
  [[nodiscard]] std::string key_of(const std::string& path) const {
    return ignores_case ? fold_case(path) : path;
  }
};

// What is gone from the input keeps its name in the output until the end of the job. This throws if another
// entry needs that name.
void check_names_of_the_gone_are_not_needed(const WorkList& work, OutputNames names,
                                            const std::set<std::uint64_t>& gone);

// Fails each entry whose name in the output would be another's, with an error that names both. An entry for
// which `is_published` holds keeps its name, and otherwise the first one does.
void fail_colliding_names(WorkList& work, OutputNames names,
                          const std::function<bool(std::uint64_t index)>& is_published);

// For a name that turned out to be taken in a new tree: this file system treats two names as one by some rule
// of its own.
Error collision_in(const Folder& tree, const WorkList& work, OutputNames names, std::uint64_t index);

}  // namespace aes_cluster
