#pragma once

// A job's working files usually lie beside its output, and what it has written moves in by renaming. That
// cannot be where the output is the top of a volume, or a folder whose parent the user may not write in.
// There they lie inside it, as OUTPUT/.aes_cluster-ROLE.

#include "io/file.hpp"

namespace aes_cluster {

// The name whose companions are an output's working files: the output's own, or "OUTPUT/" if they lie inside
// it.
Path working_name_of(const Path& output);
inline bool lies_inside(const Path& working_name) { return !working_name.has_filename(); }

// For a path within a tree.
inline bool is_working_file(std::string_view path) { return path.starts_with(".aes_cluster-"); }
// Whether this is a folder that holds nothing but working files, and the lost+found of a new volume.
bool is_empty_folder(const Path& path);

// A folder that holds its own working files. It is open to its owner for as long as this lives, and then gets
// back the permissions and the time that those files have disturbed.
class WorkedInFolder {
 public:
  explicit WorkedInFolder(const Path& path);
  WorkedInFolder(const WorkedInFolder&) = delete;
  WorkedInFolder& operator=(const WorkedInFolder&) = delete;
  ~WorkedInFolder();

  // Its present permissions and time are the ones that it is to have.
  void note_metadata();

 private:
  File folder_;
  FileStatus status_{};
};

}  // namespace aes_cluster
