#pragma once

#include "job/outputs/output.hpp"

namespace aes_cluster {

// A decrypted tree. If it lacks anything, the mark OUTPUT.aes_cluster-incomplete stands beside it.
std::unique_ptr<Output> make_plain_tree_output(const OutputContext& context);

}  // namespace aes_cluster
