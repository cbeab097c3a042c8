#include "envelope/envelope_lock.hpp"

#include "archive/location.hpp"
#include "io/publish.hpp"
#include "io/working_place.hpp"

namespace aes_cluster {
namespace {

Path locked_name(const Path& envelope) {
  if (envelope.filename() == envelope_inside(folder_of(envelope)).filename()) {
    Path folder = std::filesystem::weakly_canonical(std::filesystem::absolute(folder_of(envelope)));
    return identify(folder).is_parts() && folder.extension() == ".parts" ? folder.replace_extension()
                                                                         : folder;
  }
  const Path data = Path(envelope).replace_extension().replace_extension();
  return envelope_beside(data) == envelope ? data : envelope;
}

}  // namespace

EnvelopeLock::EnvelopeLock(const Path& envelope, bool patient)
    : name_(working_name_of(locked_name(envelope))), lock_(name_, patient) {
  // The file tells the next job on the data to look for what a killed one left.
  if (const auto& id = lock_.abandoned_id(); id && name_exists(companion_of(name_, "partial-" + *id)))
    lock_.leave_file();
}

bool EnvelopeLock::is_that_of(const Path& envelope, const Path& output) {
  const Path name = locked_name(envelope);
  std::error_code unreachable;
  return name.filename() == output.filename() &&
         std::filesystem::equivalent(folder_of(name), folder_of(output), unreachable);
}

}  // namespace aes_cluster
