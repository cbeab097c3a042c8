#pragma once

// The options that say which keys a command uses.

#include "cli/arguments.hpp"
#include "job/spec.hpp"

namespace aes_cluster {

// The keys that open the input. Encryption uses them too.
KeySpec keys_for_reading(const Arguments& arguments);

// Adds the recipients or the new key to a job whose other keys and paths have been read.
void read_output_keys(const Arguments& arguments, JobSpec& spec);

RecipientSpec recipients_for_rewrap(const Arguments& arguments);

// --context or --new-context.
std::string context_option(const Arguments& arguments, std::string_view name);

// "a passphrase" for none, "1 recipient", and so on.
std::string recipients_text(std::size_t count);

}  // namespace aes_cluster
