#pragma once

#include <fmt/core.h>

#include "io/folder.hpp"

namespace aes_cluster {

// Something about a tree that deserves one warning, however many entries it is true of.
struct Tally {
  const char* what;
  std::uint64_t count = 0;
  std::string first{};

  bool add_if(bool holds, const std::string& path) {
    if (holds && count++ == 0) first = path;
    return holds;
  }

  void add_warning_to(std::vector<std::string>& warnings, const Folder& root) const {
    const std::string others = count > 1 ? fmt::format(" and {} more", count - 1) : "";
    if (count != 0) warnings.push_back(fmt::format("warning: {}{}: {}", root.name_of(first), others, what));
  }
};

}  // namespace aes_cluster
