#pragma once

#include <array>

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

// The scratch names beside an output: two for files, and two for folders. They are kept apart because
// rclone's cache refuses a file the name of a folder that was removed.
inline constexpr std::array probe_roles{"probe-a", "probe-b", "probe-c", "probe-d"};

// Tries each ability under those names. Throws if nothing can be published in the output's folder: a file or,
// with `as_folder`, a folder.
FolderAbilities probe_folder(const Path& output, bool as_folder);

// rclone stores a new empty file only after close() has returned, and that could undo a later write, rename
// or removal. Opening the file to read it waits until it is stored.
void wait_until_stored(const Path& path, const Path& name);

// Equal for paths that a file system which ignores case may take for one. Such file systems also ignore dots
// and spaces at the end of a name.
std::string fold_case(std::string_view path);

}  // namespace aes_cluster
