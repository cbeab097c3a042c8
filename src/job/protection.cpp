#include "job/protection.hpp"

#include <unistd.h>

#include "io/publish.hpp"
#include "keys/key_source.hpp"

namespace aes_cluster {

ProtectedPaths protected_settings(const JobSpec& spec) {
  ProtectedPaths paths;
  protect_keys(paths, spec.key_file);
  if (!spec.input.files_from.empty()) paths.add(spec.input.files_from, "the list of files");
  if (!spec.new_key_file.empty()) paths.add(spec.new_key_file, "the new key file");
  if (const auto path = environment_identity_path()) paths.add(*path, "the identity in AES_CLUSTER_IDENTITY");
  for (const Path& path : spec.identities) paths.add(path, "an identity");
  for (const Path& path : spec.output.recipients.files) paths.add(path, "a list of recipients");
  if (!spec.input.envelope.empty()) paths.add(spec.input.envelope, "the input's envelope");
  if (!spec.config.empty()) paths.add(spec.config, "the configuration");
  return paths;
}

void check_timing_log(const JobSpec& spec, ProtectedPaths paths) {
  const Path& log = spec.timing_log;
  if (log.empty()) return;
  if (spec.output.has_name()) {
    for (const Path& path : {spec.output.target(), spec.output.salvage_target()})
      paths.add(path, "the output");
  } else if (is_standard(spec.output.path)) {
    paths.add(File::duplicate(STDOUT_FILENO, "standard output"), "the output");
  }
  paths.check(log);
  if (spec.output.force) check_holds_no_key(log);
  check_vacant(log, spec.output.force);
  if (access(folder_of(log).c_str(), W_OK | X_OK) != 0) throw file_error(log.native(), "create it");
}

}  // namespace aes_cluster
