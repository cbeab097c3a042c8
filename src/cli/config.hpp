#pragma once

#include "cli/arguments.hpp"

namespace aes_cluster {

// The file's text, of at most 1 MiB. The file is read only once, so it may be a pipe.
std::string read_config(const Path& path);

// Adds the options in `yaml` to `arguments`, except those that the command line has already set. Options of
// other commands are ignored, so that one file can serve both encrypt and decrypt. `name` is what errors call
// the file.
void apply_config(const std::string& yaml, const std::string& name, Arguments& arguments);

}  // namespace aes_cluster
