#include "api/saved_access.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <fstream>

#include "io/attributes.hpp"

namespace aes_cluster {
namespace {

// Empty if it has none. Reading it takes no right to the file itself.
std::string acl_of(const Path& path, mode_t mode) {
  return extended_attributes_of(path, mode).has_acl ? read_acl(path) : "";
}

void copy_access(const FileStatus& from, const std::string& acl, const File& to, Console& console) {
  // set_metadata gives the group only where its rights differ from the others'. A later chmod may need it.
  if (fchown(to.descriptor(), static_cast<uid_t>(-1), from.st_gid) != 0 && !is_owner_refusal(errno))
    throw file_error(to.name(), "set its group");
  const mode_t mode = (from.st_mode & 0666) | 0600;
  set_metadata(to, {.mode = acl.empty() ? mode : mode_without_acl(acl, mode),
                    .group = from.st_gid,
                    .drops_inherited_acl = true});
  if (!acl.empty()) {
    if (const auto refusal = restore_attributes(to, {{access_acl_name, acl}}, from.st_gid))
      console.warn(*refusal);
  }
  if (to.status().st_gid != from.st_gid && (mode >> 3 & 7) != (mode & 7)) {
    console.warn(fmt::format("warning: {}: cannot keep its group, {}, whose members may have lost access",
                             to.name(), from.st_gid));
  }
}

}  // namespace

// Asking umask() would change it for a moment, for every thread.
mode_t mode_of_a_new_file() {
  std::ifstream status("/proc/self/status");
  mode_t mask = 077;
  for (std::string word; status >> word && word != "Umask:";) continue;
  if (status) status >> std::oct >> mask;
  return 0666 & ~mask;
}

Metadata prepare_access(const Path& partial, const Path& target, Console& console) {
  const auto replaced = status_of(target);
  if (!replaced) return {.mode = mode_of_a_new_file()};
  const File file = File::open(partial, O_RDONLY | O_NOFOLLOW, target);
  copy_access(*replaced, acl_of(target, replaced->st_mode), file, console);
  const FileStatus given = file.status();
  return {.mode = (given.st_mode & 0777) | 0600, .group = given.st_gid};
}

void share_acl(const Path& data, const Path& envelope, Console& console) try {
  const FileStatus status = File::open(data, O_PATH).status();
  if (const std::string acl = acl_of(data, status.st_mode); !acl.empty())
    copy_access(status, acl, File::open(envelope, O_RDONLY | O_NOFOLLOW), console);
} catch (const Error& error) {
  console.warn(error);  // the data has its name, so the save has not failed
}

}  // namespace aes_cluster
