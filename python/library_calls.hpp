#pragma once

// How a call of the C library gets along with the interpreter: its lock, its signals, fork and its end.

#include <aes_cluster.h>

#include <functional>

namespace aes_cluster::python {

// Calls the library without the interpreter's lock. Raises its failure, and issues its warnings.
void run(const std::function<aes_cluster_status()>& action);

// The callbacks for the options of such a call.
int should_stop(void* user);
void warn(const char* message, void* user);

// From now on, fork waits for the calls of other threads, and the end of the interpreter stops them.
void watch_fork_and_exit();

}  // namespace aes_cluster::python
