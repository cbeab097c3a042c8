#pragma once

#include "job/outputs/output.hpp"

namespace aes_cluster {

// A folder of parts, for --split.
std::unique_ptr<Output> make_parts_output(const OutputContext& context);

}  // namespace aes_cluster
