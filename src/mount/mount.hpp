#pragma once

// Each `aes_cluster mount` is a *client*. The first on a node starts a *server*, a process of its own, which
// holds the key and keeps the mount for as long as it has any client. So a task ends with its own command,
// and with that command's exit code, while the other tasks go on reading.

#include "envelope/key_spec.hpp"

namespace aes_cluster {

struct MountSpec {
  Path input;
  Path at;
  KeySpec keys;
  std::vector<std::string>
      command;  // if it is empty, the mount lasts until a signal, or until it is unmounted
  // The server calls this before it touches a key. The command must not inherit what it does to the process.
  std::function<void()> secure_process;
};

// Returns the command's exit code, as a shell would give it, or 0 if there is no command. Throws if the
// command succeeds although a read has failed. The process must have only one thread.
int mount_and_run(const MountSpec& spec, Console& console);

}  // namespace aes_cluster
