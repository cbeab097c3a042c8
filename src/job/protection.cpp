#include "job/protection.hpp"

#include <unistd.h>

#include "archive/location.hpp"
#include "envelope/key_holder.hpp"
#include "io/publish.hpp"
#include "timing/timing_log.hpp"

namespace aes_cluster {
namespace {

// An update replaces the last night's list, and no other file.
bool holds_checksums(const Path& path) {
  constexpr std::size_t digits = 64;
  std::error_code unreachable;
  if (!std::filesystem::is_regular_file(path, unreachable)) return false;
  std::string start = first_bytes(File::open(path, O_RDONLY), digits + 3);
  if (start.starts_with('\\')) start.erase(0, 1);
  return start.empty() ||
         (start.find_first_not_of("0123456789abcdef") == digits && start.substr(digits, 2) == "  ");
}

}  // namespace

ProtectedPaths protected_settings(const JobSpec& spec) {
  ProtectedPaths paths = protected_keys(spec.keys, spec.output.recipients);
  if (!spec.input.files_from.empty()) paths.add(spec.input.files_from, "the list of files");
  for (const Path& path : spec.input.exclusions.files) paths.add(path, "a list of patterns");
  if (!spec.config.empty()) paths.add(spec.config, "the configuration");
  return paths;
}

void check_reports(const JobSpec& spec, ProtectedPaths paths) {
  if (spec.timing_log.empty() && spec.checksums.empty() && spec.plaintext_checksums.empty()) return;
  if (!spec.output.envelope.empty()) paths.add(spec.output.envelope, "the output's envelope");
  if (spec.output.has_name()) paths.add(envelope_beside(spec.output.path), "the output's envelope");
  if (spec.output.has_name()) {
    for (const Path& path : {spec.output.target(), spec.output.salvage_target()})
      paths.add(path, "the output");
  } else if (is_standard(spec.output.path)) {
    paths.add_open(STDOUT_FILENO, "the output");
  }
  const auto claim = [&](const Path& path, bool replace, const char* role) {
    if (path.empty()) return;
    paths.check(path);
    if (replace) check_holds_no_key(path);
    check_vacant(path, replace);
    if (access(folder_of(path).c_str(), W_OK | X_OK) != 0) throw file_error(path.native(), "create it");
    paths.add(path, role);
  };
  // The log of an earlier attempt does not stand in the way: it gets another name when the new one is ready.
  claim(spec.timing_log, spec.output.force || is_log_of_unfinished_job(spec.timing_log), "the timing log");
  for (const Path& list : {spec.checksums, spec.plaintext_checksums})
    claim(list, spec.output.force || (spec.output.updates && holds_checksums(list)), "a list of checksums");
}

}  // namespace aes_cluster
