#pragma once

#include "job/outputs/output.hpp"

namespace aes_cluster {

// One regular file.
std::unique_ptr<Output> make_file_output(const OutputContext& context);

}  // namespace aes_cluster
