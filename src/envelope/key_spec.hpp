#pragma once

#include "archive/tree_member.hpp"

namespace aes_cluster {

// Where the user has said that their keys are. An empty path stands for the usual place.
struct KeySpec {
  FormatSpec format;  // in which they are used
  Path key_file;
  std::vector<Path> identities;
  Path envelope;      // of the input, or of a tree that is updated
  Path new_key_file;  // these two are for rekey
  std::string new_context;

  [[nodiscard]] Path envelope_of(const Location& data) const {
    return envelope.empty() ? envelope_to_open(data) : envelope;
  }
};

}  // namespace aes_cluster
