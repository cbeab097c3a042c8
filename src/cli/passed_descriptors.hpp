#pragma once

#include <set>
#include <string>

#include "cli/arguments.hpp"

namespace aes_cluster {

// The descriptors that a launcher has passed on to this rank.
//
// The shell turns <(COMMAND) into a name such as /dev/fd/63, which is open in the launcher and not in the
// ranks. There the number means nothing, or one of MPI's own pipes, on which a read would wait for ever.
class PassedDescriptors {
 public:
  // Must run before MPI starts. Without a launcher, `check` refuses nothing.
  explicit PassedDescriptors(bool by_launcher);

  // Refuses a path that names any other descriptor.
  void check(const Arguments& arguments) const;

 private:
  [[nodiscard]] bool lacks(const Path& path) const;

  std::set<std::string> closed_;  // their numbers
};

}  // namespace aes_cluster
