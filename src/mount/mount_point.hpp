#pragma once

#include "io/file.hpp"

namespace aes_cluster {

// Creates the folder if there is none, and returns its one true path. A dead mount may lie there. The folder
// is never removed again: on a shared file system, that would take it from under the mounts of other nodes.
Path resolve_mount_point(const Path& folder);

// Whether a server that was killed has left its mount there.
bool has_dead_mount(const Path& place);

// These three are for the process that alone may mount there.
void clear_dead_mounts(const Path& place);
// Throws if a mount would hide anything.
void check_is_free(const Path& place);
// Takes its mount away, if that is still there, even though files are open. libfuse would first close the
// descriptor that the other threads are using.
void unmount(const Path& place);

}  // namespace aes_cluster
