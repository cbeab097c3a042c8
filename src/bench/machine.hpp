#pragma once

#include <cstdint>
#include <string>

#include "core/host.hpp"

namespace aes_cluster::bench {

// What the host has available, or its control group's limit (a container's, a Slurm job's) if that is less.
std::uint64_t usable_memory_bytes();

std::uint64_t free_space_bytes(const std::string& directory);

// A place that must hold a measurement's input and its output, and its free space.
struct Room {
  std::string place;
  std::uint64_t bytes;

  // Throws if two of this size would take more than four fifths of it.
  void check_holds(std::uint64_t size) const;
};

// Two of this size take at most a quarter of the free space.
std::uint64_t default_size(std::uint64_t free_bytes);

std::string cpu_name();

}  // namespace aes_cluster::bench
