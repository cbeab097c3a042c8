#pragma once

#include <vector>

#include "io/file.hpp"

namespace aes_cluster {

// What a job must not write over or into. Files are told apart by identity, so that no link or other
// spelling gets past; a path that does not exist yet is known by where it would be.
class ProtectedPaths {
 public:
  // `role` completes "it is ...", as in "the input".
  void add(const Path& path, std::string role);
  // For what is open already. Closing even a copy of its descriptor would end the file on some file systems.
  void add_open(int descriptor, std::string role);

  void check(const Path& written) const;
  void check_standard_output() const;

 private:
  struct Entry {
    Path resolved;
    std::optional<FileStatus> status;
    std::string role;
  };

  [[nodiscard]] const Entry* find(const Path& resolved, const std::optional<FileStatus>& status) const;

  std::vector<Entry> entries_;
};

}  // namespace aes_cluster
