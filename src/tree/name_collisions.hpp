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

// What is gone from the input keeps its name in the output until the end of the job. These are the entries
// that have to go then, because others need their names.
struct Displaced {
  std::map<std::uint64_t, std::uint64_t>
      gone;  // each with the entry that takes its name, or a folder's above it
  std::set<std::uint64_t> successors;
  std::set<std::uint64_t> renamed;  // those of `gone` that the input still has, under a name in another case
};
Displaced find_displaced(const WorkList& work, OutputNames names,
                         const std::function<bool(std::uint64_t index)>& is_gone);

// Fails each entry whose name in the output would be another's, with an error that names both. An entry for
// which `is_published` holds keeps its name, and otherwise the first one does.
void fail_colliding_names(WorkList& work, OutputNames names,
                          const std::function<bool(std::uint64_t index)>& is_published);

// For a name that turned out to be taken in a new tree: this file system treats two names as one by some rule
// of its own.
Error collision_in(const Folder& tree, const WorkList& work, OutputNames names, std::uint64_t index);

}  // namespace aes_cluster
