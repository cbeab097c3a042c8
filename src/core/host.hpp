#pragma once

#include <sched.h>

#include <array>
#include <string>

namespace aes_cluster {

constexpr unsigned most_threads = 1024;  // that a user may ask for

using Affinity = std::array<cpu_set_t, 8>;  // 8192 CPUs, the most that Linux is built for

// The cores that this process may use, and their number.
Affinity own_affinity();
unsigned usable_cores();

// Whether this process may use only the hardware threads of one physical core. False if Linux does not say.
bool is_bound_to_one_core();
// Those of the whole host.
unsigned online_cores();

// Of all this process's threads.
double cpu_seconds();

std::string host_name();

}  // namespace aes_cluster
