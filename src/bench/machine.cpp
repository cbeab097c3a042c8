#include "bench/machine.hpp"

#include <fmt/core.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <fstream>
#include <limits>

#include "core/bytes.hpp"
#include "core/error.hpp"
#include "core/units.hpp"

namespace aes_cluster::bench {
namespace {

namespace fs = std::filesystem;

// What follows `marker` on the first line that has it; empty if none does.
std::string text_after(const char* path, std::string_view marker) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (const auto at = line.find(marker); at != std::string::npos) return line.substr(at + marker.size());
  }
  return {};
}

// A control group is also bound by the limits of all the groups above it. A group without a limit has no such
// file, or the word "max" in it.
std::uint64_t lowest_limit(const fs::path& mount, const fs::path& group, const char* limit_name) {
  std::uint64_t lowest = std::numeric_limits<std::uint64_t>::max();
  for (fs::path level = group.relative_path();; level = level.parent_path()) {
    std::ifstream file(mount / level / limit_name);
    if (std::uint64_t limit = 0; file >> limit) lowest = std::min(lowest, limit);
    if (level.empty()) return lowest;
  }
}

}  // namespace

std::uint64_t usable_memory_bytes() {
  const std::string available_kib = text_after("/proc/meminfo", "MemAvailable:");
  if (available_kib.empty()) {
    throw Error(ExitCode::failure, "/proc/meminfo: cannot learn how much memory is available", "mount /proc");
  }
  const char* const groups = "/proc/self/cgroup";
  return std::min<std::uint64_t>(
      {std::stoull(available_kib) * kib,
       lowest_limit("/sys/fs/cgroup", text_after(groups, "0::"), "memory.max"),
       lowest_limit("/sys/fs/cgroup/memory", text_after(groups, ":memory:"), "memory.limit_in_bytes")});
}

std::uint64_t free_space_bytes(const std::string& directory) {
  struct statvfs status {};
  if (statvfs(directory.c_str(), &status) != 0) throw file_error(directory, "learn its free space");
  // Some network file systems report no capacity at all.
  return status.f_blocks == 0 ? std::numeric_limits<std::uint64_t>::max() : status.f_bavail * status.f_frsize;
}

void Room::check_holds(std::uint64_t size) const {
  if (size <= bytes / 5 * 2) return;
  throw Error(ExitCode::usage,
              fmt::format("--size: two copies of {} leave too little of the {} of {}", show_size(size),
                          show_size(bytes), place),
              "lower --size");
}

std::uint64_t default_size(std::uint64_t free_bytes) {
  return std::clamp(std::bit_floor(free_bytes / 8), mib, gib);
}

std::string cpu_name() {
  const std::string name = text_after("/proc/cpuinfo", "model name\t: ");
  return name.empty() ? "unknown" : name;
}

}  // namespace aes_cluster::bench
