#pragma once

#include "io/file.hpp"

namespace aes_cluster {

// On tmpfs or ramfs.
bool is_in_memory(const File& file);
// On one of Linux's usual file systems, which no other host writes to.
bool is_on_local_disk(const File& file);
// Whether the deepest folder that exists above a path is on any other file system.
bool may_be_shared(const Path& path);
// On tmpfs or a container's overlay, which a reboot or the container's end wipes.
bool is_on_volatile_storage(const File& file);
bool is_in_proc(const File& file);
// Whether a file system is mounted on this folder. `path` is as for openat, and errors call it `name`.
bool is_mount_point(int folder, const std::string& path, std::string_view name);

// Whether most of a file's bytes would have to come from the disk, judged by a sample. False where the file
// system cannot tell.
bool is_mostly_uncached(const File& file);

// Whether reading all of a file through a mapping leaves it as it is. Where tmpfs may lie beneath, that would
// fill the file's holes with memory.
bool can_map_for_free(const File& file);

// Takes the disk blocks for all of a file's present size, where the file system can. On tmpfs it does
// nothing, since that would clear every page on one thread.
void reserve_blocks(const File& file);

// "lustre on /scratch", for a path that need not exist yet. It is "pipe" for one of those, and empty for an
// empty path or where Linux does not say.
std::string file_system_of(const Path& path);

// Tells this running kernel from every other, on any host.
std::string boot_id();

}  // namespace aes_cluster
