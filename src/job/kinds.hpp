#pragma once

// Which kinds of input and output a job has.

#include "inputs/input.hpp"
#include "job/spec.hpp"

namespace aes_cluster {

enum class OutputKind : std::uint8_t {
  nothing,  // verify with no original
  original_file,
  original_pipe,
  original_tree,
  stream,
  message,  // a file or parts
  tree,
};

struct Kinds {
  InputKind input = InputKind::plain_file;
  OutputKind output = OutputKind::nothing;
  bool updates_a_tree = false;  // one that is there already
};

// On rank 0. Throws if the options do not suit what lies under the paths.
Kinds find_kinds(const JobSpec& spec);

// The --split that gives parts like those of this input, or 0 if it is not a folder of parts.
std::uint64_t split_bytes_of(const Path& input);

}  // namespace aes_cluster
