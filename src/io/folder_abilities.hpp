#pragma once

#include "io/file.hpp"

namespace aes_cluster {

// What the folder of an output can do. A job finds this out first, so that it does not fail after its work.
struct FolderAbilities {
  bool writes_in_place = true;  // false where a file can only be written once, from its start to its end
  bool hard_links = true;
  bool replaces = true;  // a rename can replace a file
  bool keeps_files_private = true;
  bool ignores_case = false;
};

// Tries each of them under two scratch names in that folder, which end in lower-case letters. Throws if
// nothing can be published there: a file or, with `as_folder`, a folder. Errors call the output `name`.
FolderAbilities probe_folder(const Path& first, const Path& second, bool as_folder, const Path& name);

// Equal for paths that a file system which ignores case may take for one. Such file systems also ignore dots
// and spaces at the end of a name.
std::string fold_case(std::string_view path);

}  // namespace aes_cluster
