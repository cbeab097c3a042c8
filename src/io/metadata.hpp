#pragma once

#include <array>
#include <optional>

#include "io/file.hpp"

namespace aes_cluster {

// What an output takes over from its input.
struct Metadata {
  mode_t mode = 0600;
  timespec modified{0, UTIME_OMIT};
  std::optional<uid_t> owner{};  // whom the set-user-ID bit was meant for
  std::optional<gid_t> group{};  // whom the group's bits were meant for
  bool drops_inherited_acl = false;
  bool gives_owner = false;  // the file is given to that owner and group, where the system allows it
};

// Sets the permissions and the time, without giving access to anyone whom `metadata` does not. The file is
// given the group where that matters. If it cannot have it, its group and the others each get only what both
// had. File systems without permissions or times refuse these calls, and that is no error.
void set_metadata(const File& file, const Metadata& metadata);

// What futimens and utimensat take. File systems on libfuse 2 ignore a call that sets only one of the two
// times.
inline std::array<timespec, 2> times_for(timespec modified) {
  return {timespec{0, modified.tv_nsec == UTIME_OMIT ? UTIME_OMIT : UTIME_NOW}, modified};
}

// Whether a call to set permissions or times failed only because the file system does not keep them.
bool is_metadata_refusal(int cause);
// The same for owners, of whom a container may know only some.
inline bool is_owner_refusal(int cause) { return is_metadata_refusal(cause) || cause == EINVAL; }

// What a file has besides its permission bits. Only a pack keeps any of it.
struct ExtendedAttributes {
  bool has_acl = false;
  bool has_others = false;
  // The permission bits that give nobody more access, once the ACL is gone, than they had with it.
  mode_t safe_mode = 0;
};

ExtendedAttributes extended_attributes_of(const Path& path, mode_t mode);
// Throws if it has none.
std::string read_acl(const Path& path);

}  // namespace aes_cluster
