#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "core/range.hpp"

namespace aes_cluster {

// Where a job that goes past damage has found it.
struct DamageReport {
  struct Stretch {
    std::string path;  // the input, or one file of a tree or a pack
    Range bytes;       // of its plaintext
    static auto fields(auto& self) { return std::tie(self.path, self.bytes); }
  };

  std::vector<Stretch> ranges;
  std::vector<std::string> parts;  // the paths of those that are damaged or missing
  std::vector<std::string> files;  // of a pack, by their paths within it

  static auto fields(auto& self) { return std::tie(self.ranges, self.parts, self.files); }
};

}  // namespace aes_cluster
