#pragma once

// Finds what a published tree has under the name of each entry.

#include "io/folder.hpp"
#include "tree/reconcile.hpp"

namespace aes_cluster {

// Fills in the copies of an encrypted tree. It goes by sizes, and with `reads_headers` by the files' headers
// too. With `opens_folders`, a listed folder that is missing is made, and one that shuts its owner out is
// opened.
void survey_encrypted_tree(const Folder& tree, const WorkList& work, bool reads_headers, bool opens_folders,
                           Published& published);

// What a plaintext tree has under an entry's name.
struct PlainCopy {
  Copy copy = Copy::absent;
  FileStatus status{};
};
// A hard link whose name is taken becomes a file, so that it can be compared.
PlainCopy survey_plain_entry(const Folder& tree, WorkList& work, std::uint64_t index);

}  // namespace aes_cluster
