#pragma once

#include "job/outputs/output.hpp"

namespace aes_cluster {

// For verify --against: the plaintext is compared with the original, and nothing is written.
std::unique_ptr<Output> make_file_comparison(const OutputContext& context);
std::unique_ptr<Output> make_tree_comparison(const OutputContext& context);

}  // namespace aes_cluster
