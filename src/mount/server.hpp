#pragma once

#include "mount/channel.hpp"
#include "mount/mount.hpp"

namespace aes_cluster {

// Clients share a mount only if they agree on this.
std::string request_for(const MountSpec& spec);

// The whole life of a server, in a process that its first client has just forked. Until it has mounted, it
// shares that client's terminal and standard files, and may ask for a passphrase.
[[noreturn]] void run_server(const MountSpec& spec, const Path& place, const Listener& listener,
                             Channel first_client, Console& console);

}  // namespace aes_cluster
