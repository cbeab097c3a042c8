#pragma once

#include <fmt/core.h>

#include "io/folder.hpp"

namespace aes_cluster {

// Something about a tree that deserves one warning, however many entries it is true of.
struct Tally {
  const char* what;
  std::uint64_t count = 0;
  std::string first{};

  void add(const std::string& path) {
    if (count++ == 0) first = path;
  }

  // For a tally that has counted something.
  [[nodiscard]] std::string warning(const Folder& root) const {
    const std::string others = count > 1 ? fmt::format(" and {} more", count - 1) : "";
    return fmt::format("warning: {}{}: {}", root.name_of(first), others, what);
  }
};

}  // namespace aes_cluster
