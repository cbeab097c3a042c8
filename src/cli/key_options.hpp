#pragma once

// The options that say which keys a command uses.

#include "cli/arguments.hpp"
#include "job/spec.hpp"

namespace aes_cluster {

// For a job, whose operation and paths have been read.
void read_key_options(const Arguments& arguments, JobSpec& spec);

// For a command that only opens data.
KeySpec keys_for_reading(const Arguments& arguments);

JobSpec rewrap_spec(const Arguments& arguments);

// --context or --new-context.
std::string context_option(const Arguments& arguments, std::string_view name);

// "a passphrase" for none, "1 recipient", and so on.
std::string recipients_text(std::size_t count);

}  // namespace aes_cluster
