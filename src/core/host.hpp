#pragma once

#include <sched.h>

#include <array>
#include <filesystem>
#include <optional>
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

// Those of the `allowed` cores that lie in the same NUMA domain as a PCI device. Nothing if there is no cause
// to keep to them: they are all the allowed cores, or too few for this many threads, or Linux does not say.
std::optional<Affinity> cores_near(const std::string& pci_address, const Affinity& allowed, unsigned threads,
                                   const std::filesystem::path& sysfs = "/sys");

// Keeps the calling thread on some cores, if any are given, for as long as it lasts. Linux puts the memory
// that a thread touches first in that thread's NUMA domain.
class BoundThread {
 public:
  explicit BoundThread(const std::optional<Affinity>& cores);
  BoundThread(const BoundThread&) = delete;
  BoundThread& operator=(const BoundThread&) = delete;
  ~BoundThread();

 private:
  std::optional<Affinity> before_;
};

// Of all this process's threads.
double cpu_seconds();

std::string host_name();

}  // namespace aes_cluster
