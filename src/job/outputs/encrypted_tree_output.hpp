#pragma once

#include "job/outputs/output.hpp"

namespace aes_cluster {

// A tree of .enc files, with its manifest.
std::unique_ptr<Output> make_encrypted_tree_output(const OutputContext& context);

}  // namespace aes_cluster
