#pragma once

#include "format/manifest.hpp"
#include "io/file_version.hpp"

namespace aes_cluster {

// Throws unless an open file of a plaintext tree is still what its entry describes, and nothing is writing to
// it.
inline FileStatus check_is_unchanged(const File& file, const Entry& entry) {
  const FileStatus status = file.status();
  if (!S_ISREG(status.st_mode) || !entry.same_version(Entry::from("", EntryKind::file, status)))
    throw changed_error(file.name());
  check_ends_at(file, entry.size);
  if (has_writer(file)) throw open_for_writing_error(file.name());
  return status;
}

}  // namespace aes_cluster
