#pragma once

#include "job/outputs/output.hpp"

namespace aes_cluster {

// Standard output.
std::unique_ptr<Output> make_stream_output(const OutputContext& context);

}  // namespace aes_cluster
