#pragma once

#include "cli/arguments.hpp"
#include "job/spec.hpp"

namespace aes_cluster {

// Both throw if no input is named.
void require_input(const Arguments& arguments);
InputSpec input_spec(const Arguments& arguments);

// The options of encrypt, decrypt, verify or rekey, checked against each other. It looks at no file, so every
// rank comes to the same result.
JobSpec job_spec(const Arguments& arguments, mode_t public_mode);

// --kernel, which must be `other`, "auto" or a name that info lists.
std::string kernel_option(const Arguments& arguments, std::string_view other);

// --block-threads, or 0.
unsigned block_threads_option(const Arguments& arguments);

}  // namespace aes_cluster
