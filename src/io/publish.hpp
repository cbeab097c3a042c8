#pragma once

#include "io/metadata.hpp"

namespace aes_cluster {

struct Publishing {
  bool replace = false;  // a file that has the name already; never a folder
  bool durable = true;
  bool irrevocable = false;  // the name stays even if its folder then fails to sync
  bool may_link = true;      // false where link() is known to make no hard link
  bool reads_back = false;   // fail if a file cannot be read under its new name
};

// Whether anything has this name. A name that is too long to exist does not.
bool name_exists(const Path& path);

// Throws unless a new file may take this name. The error's kind is `exists` if that is the only obstacle.
void check_vacant(const Path& target, bool replace);

// Gives a finished file or folder its name in one step. Unless told to replace, this fails if the name is
// taken.
void publish(const Path& finished, const Path& target, Publishing how);

// Writes a small file, whole or not at all. It passes through `temporary`, a new name in the same folder.
void write_whole(const Path& target, const Path& temporary, ConstBytes bytes, const Metadata& metadata,
                 Publishing how);
void write_whole(const Path& target, ConstBytes bytes, mode_t mode, Publishing how);

void sync_folder(const File& folder);
// Makes the name of this file or folder durable.
void sync_name(const Path& path);

// "OUTPUT.aes_cluster-ROLE". Where that would be too long a name, a digest stands for OUTPUT.
Path companion_of(const Path& output, std::string_view role);

// 16 random hex digits.
std::string new_id();

}  // namespace aes_cluster
