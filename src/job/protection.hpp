#pragma once

#include "io/protected_paths.hpp"
#include "job/spec.hpp"

namespace aes_cluster {

// The keys, the configuration and the lists: no command may write over them.
ProtectedPaths protected_settings(const JobSpec& spec);

// Before the work: throws if a timing log or a list of checksums that the user named could not be written, or
// would replace what it must not.
void check_reports(const JobSpec& spec, ProtectedPaths paths);

}  // namespace aes_cluster
