#pragma once

// Finds what a published tree has under the name of each entry.

#include "io/folder.hpp"
#include "tree/reconcile.hpp"

namespace aes_cluster {

// Nothing for what cannot be examined, such as a name that the file system cannot have. That item alone
// fails, when it is created or compared.
std::optional<FileStatus> status_if_examinable(const Folder& tree, const std::string& path);

// Fills in the copies of an encrypted tree. It goes by sizes, and with `reads_headers` by the files' headers
// too. With `opens_folders`, a listed folder that is missing is made, and one that shuts its owner out is
// opened.
void survey_encrypted_tree(const Folder& tree, const WorkList& work, bool reads_headers, bool opens_folders,
                           Published& published);

// For an entry whose name is taken in a plaintext tree, by what has this `status`. A hard link becomes a file
// then, so that it can be compared.
Copy survey_plain_entry(const Folder& tree, WorkList& work, std::uint64_t index, const FileStatus& status);

}  // namespace aes_cluster
