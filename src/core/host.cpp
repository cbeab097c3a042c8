#include "core/host.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <ctime>
#include <fstream>
#include <set>

#include "core/bytes.hpp"
#include "core/error.hpp"

namespace aes_cluster {
namespace {

unsigned count_of(const Affinity& set) { return narrow<unsigned>(CPU_COUNT_S(sizeof set, set.data())); }

}  // namespace

Affinity own_affinity() {
  Affinity set{};
  if (sched_getaffinity(0, sizeof set, set.data()) != 0)
    throw file_error("sched_getaffinity", "count the cores");
  return set;
}

unsigned usable_cores() { return count_of(own_affinity()); }

bool is_bound_to_one_core() {
  const Affinity set = own_affinity();
  std::set<std::string> cores;  // each is named by the list of its hardware threads
  for (std::size_t cpu = 0; cpu < 8 * sizeof set && cores.size() < 2; ++cpu) {
    if (!CPU_ISSET_S(cpu, sizeof set, set.data())) continue;
    std::string threads;
    if (!(std::ifstream(fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu)) >>
          threads))
      return false;
    cores.insert(threads);
  }
  return cores.size() == 1;
}

unsigned online_cores() {
  const long count = sysconf(_SC_NPROCESSORS_ONLN);
  if (count < 0) throw file_error("sysconf", "count the cores");
  return narrow<unsigned>(count);
}

std::optional<Affinity> cores_near(const std::string& pci_address, const Affinity& allowed, unsigned threads,
                                   const std::filesystem::path& sysfs) {
  int domain = -1;
  if (!(std::ifstream(sysfs / "bus/pci/devices" / pci_address / "numa_node") >> domain) || domain < 0)
    return std::nullopt;
  Affinity near{};
  for (std::size_t cpu = 0; cpu < 8 * sizeof allowed; ++cpu) {
    std::error_code unknown;
    if (CPU_ISSET_S(cpu, sizeof allowed, allowed.data()) &&
        std::filesystem::exists(sysfs / fmt::format("devices/system/node/node{}/cpu{}", domain, cpu),
                                unknown))
      CPU_SET_S(cpu, sizeof near, near.data());
  }
  const unsigned count = count_of(near);
  return count < count_of(allowed) && count >= threads ? std::optional(near) : std::nullopt;
}

// A refusal is no failure: the cores may have been taken from the job, and the thread runs on the others.
BoundThread::BoundThread(const std::optional<Affinity>& cores) {
  if (!cores) return;
  const Affinity before = own_affinity();
  if (sched_setaffinity(0, sizeof *cores, cores->data()) == 0) before_ = before;
}

BoundThread::~BoundThread() {
  if (before_) static_cast<void>(sched_setaffinity(0, sizeof *before_, before_->data()));
}

double cpu_seconds() {
  const std::clock_t ticks = std::clock();
  if (ticks < 0) throw file_error("clock", "read the CPU time");
  return static_cast<double>(ticks) / CLOCKS_PER_SEC;
}

std::string host_name() {
  utsname system{};
  if (uname(&system) != 0) throw file_error("uname", "name this host");
  return system.nodename;
}

}  // namespace aes_cluster
