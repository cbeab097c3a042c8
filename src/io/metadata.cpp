#include "io/metadata.hpp"

#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "io/attributes.hpp"

namespace aes_cluster {
namespace {

mode_t group_bits(mode_t mode) { return mode >> 3 & 7; }
mode_t other_bits(mode_t mode) { return mode & 7; }
mode_t with_bits(mode_t mode, mode_t group, mode_t other) {
  return (mode & ~mode_t{077}) | group << 3 | other;
}

bool give_to_group(const File& file, gid_t group) {
  if (file.status().st_gid == group) return true;
  if (fchown(file.descriptor(), static_cast<uid_t>(-1), group) != 0 && !is_owner_refusal(errno) &&
      errno != EDQUOT)
    throw file_error(file.name(), "set its group");
  return file.status().st_gid == group;  // some file systems report success and change nothing
}

// A new file inherits its folder's default ACL, and the group's bits would then apply to everyone in that.
bool drop_acl(const File& file) {
  if (fremovexattr(file.descriptor(), access_acl_name) == 0) return true;
  const int cause = errno;
  if (cause == ENODATA || lacks_attributes(file.descriptor_path(), cause)) return true;
  if (!is_metadata_refusal(cause)) throw file_error(file.name(), "remove the ACL that it inherited", cause);
  return fgetxattr(file.descriptor(), access_acl_name, nullptr, 0) < 0 &&
         (errno == ENODATA || errno == EOPNOTSUPP);
}

}  // namespace

bool is_metadata_refusal(int cause) {
  return cause == EPERM || cause == EACCES || cause == EOPNOTSUPP || cause == ENOSYS;
}

void set_metadata(const File& file, const Metadata& metadata) {
  mode_t mode = metadata.mode;
  if (metadata.gives_owner && metadata.owner && metadata.group &&
      fchown(file.descriptor(), *metadata.owner, *metadata.group) != 0 && !is_owner_refusal(errno))
    throw file_error(file.name(), "set its owner");
  if (metadata.group && (group_bits(mode) != other_bits(mode) || (mode & S_ISGID) != 0)) {
    const bool same_people =
        give_to_group(file, *metadata.group) && (!metadata.drops_inherited_acl || drop_acl(file));
    const mode_t common = group_bits(mode) & other_bits(mode);
    if (!same_people) mode = with_bits(mode & ~mode_t{S_ISGID}, common, common);
  }
  // A program must not come back running as someone else.
  if ((mode & S_ISUID) != 0 && file.status().st_uid != metadata.owner) mode &= ~mode_t{S_ISUID};

  const auto times = times_for(metadata.modified);
  if (fchmod(file.descriptor(), mode) != 0 && !is_metadata_refusal(errno))
    throw file_error(file.name(), "set its permissions");
  if (futimens(file.descriptor(), times.data()) != 0 && !is_metadata_refusal(errno))
    throw file_error(file.name(), "set its modification time");
}

std::string read_acl(const Path& path) {
  std::string acl(64 * kib, '\0');  // the most that an attribute holds
  const ssize_t size = getxattr(path.c_str(), access_acl_name, acl.data(), acl.size());
  if (size < 0) throw file_error(path.native(), "read its ACL");
  return acl.substr(0, narrow<std::size_t>(size));
}

ExtendedAttributes extended_attributes_of(const Path& path, mode_t mode) {
  ExtendedAttributes found{.safe_mode = mode};
  if (const ssize_t size = listxattr(path.c_str(), nullptr, 0); size <= 0) {
    const int cause = errno;
    if (size == 0 || cause == ENOENT || lacks_attributes(path, cause)) return found;
    throw file_error(path.native(), "list its attributes", cause);
  }
  std::string names(64 * kib, '\0');
  const ssize_t size = listxattr(path.c_str(), names.data(), names.size());
  if (size < 0) throw file_error(path.native(), "list its attributes");
  for (std::size_t at = 0; std::cmp_less(at, size); at += std::strlen(&names[at]) + 1) {
    const std::string_view name = &names[at];
    if (name == access_acl_name) found.safe_mode = mode_without_acl(read_acl(path), mode);
    found.has_acl = found.has_acl || is_acl(name);
    found.has_others = found.has_others || (belongs_to_the_data(name) && !is_acl(name));
  }
  return found;
}

}  // namespace aes_cluster
