#pragma once

// An archive's connection with the kernel. A build without libfuse has these functions too, and they throw.

#include "archive/view.hpp"
#include "mount/channel.hpp"

namespace aes_cluster {

// As /proc/mounts has it.
constexpr std::string_view mount_type = "fuse.aes_cluster";

constexpr std::string_view without_a_mount =
    "Without a mount, read the data with aes_cluster.Archive in Python, or take just the files that you need "
    "with aes_cluster decrypt --files-from";

// Gets the cause of each failed read, on any thread, before the kernel hears of the failure. It is a refusal
// if a program is waiting for that read.
using FaultListener = std::function<void(const Error& fault, bool is_refusal)>;

// Throws unless this user can mount on this machine, as far as can be told without trying.
void check_can_mount();

// Mounts the view at this absolute path, and serves it on other threads. Nothing can wake those while a
// process still holds one of the files, so they end only with this process, and the view must last as long.
// The channel gets a notice when the mount has gone, or has failed.
Channel start_session(const ArchiveView& view, const Path& place, FaultListener listener);

}  // namespace aes_cluster
