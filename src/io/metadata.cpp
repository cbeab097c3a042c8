#include "io/metadata.hpp"

#include <endian.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace aes_cluster {
namespace {

constexpr const char* acl_name = "system.posix_acl_access";

mode_t group_bits(mode_t mode) { return mode >> 3 & 7; }
mode_t other_bits(mode_t mode) { return mode & 7; }
mode_t with_bits(mode_t mode, mode_t group, mode_t other) {
  return (mode & ~mode_t{077}) | group << 3 | other;
}

bool give_to_group(const File& file, gid_t group) {
  if (file.status().st_gid == group) return true;
  // Some file systems report success and change nothing.
  return fchown(file.descriptor(), static_cast<uid_t>(-1), group) == 0 && file.status().st_gid == group;
}

// A new file inherits its folder's default ACL, and the group's bits would then apply to everyone in that.
bool drop_acl(const File& file) {
  return fremovexattr(file.descriptor(), acl_name) == 0 ||
         fgetxattr(file.descriptor(), acl_name, nullptr, 0) <= 0;
}

// With an ACL, the group's bits in the mode are the ACL's mask, and the group's own rights are in the ACL.
// A user or group that the ACL names may also have fewer rights than the others have.
mode_t mode_without_acl(const Path& path, mode_t mode) {
  std::vector<std::uint8_t> acl(64 * kib);  // the most that an attribute holds
  const ssize_t size = getxattr(path.c_str(), acl_name, acl.data(), acl.size());
  if (size < 0) return with_bits(mode, 0, 0);
  const mode_t mask = group_bits(mode);
  mode_t group = mask;
  mode_t other = other_bits(mode);
  posix_acl_xattr_entry entry{};
  for (std::size_t at = sizeof(posix_acl_xattr_header); std::cmp_less_equal(at + sizeof entry, size);
       at += sizeof entry) {
    std::memcpy(&entry, &acl[at], sizeof entry);
    const unsigned tag = le16toh(entry.e_tag);
    const mode_t rights = le16toh(entry.e_perm) & mask;
    if (tag == ACL_GROUP_OBJ || tag == ACL_USER) group &= rights;
    if (tag == ACL_GROUP || tag == ACL_USER) other &= rights;
  }
  return with_bits(mode, group, other);
}

}  // namespace

bool is_metadata_refusal(int cause) {
  return cause == EPERM || cause == EACCES || cause == EOPNOTSUPP || cause == ENOSYS;
}

void set_metadata(const File& file, const Metadata& metadata) {
  mode_t mode = metadata.mode;
  if (metadata.group && (group_bits(mode) != other_bits(mode) || (mode & S_ISGID) != 0)) {
    const bool same_people =
        give_to_group(file, *metadata.group) && (!metadata.drops_inherited_acl || drop_acl(file));
    const mode_t common = group_bits(mode) & other_bits(mode);
    if (!same_people) mode = with_bits(mode & ~mode_t{S_ISGID}, common, common);
  }
  // Owners are not restored, and a program must not come back running as someone else.
  if ((mode & S_ISUID) != 0 && file.status().st_uid != metadata.owner) mode &= ~mode_t{S_ISUID};

  const std::array<timespec, 2> times{timespec{0, UTIME_OMIT}, metadata.modified};
  if (fchmod(file.descriptor(), mode) != 0 && !is_metadata_refusal(errno))
    throw file_error(file.name(), "set its permissions");
  if (futimens(file.descriptor(), times.data()) != 0 && !is_metadata_refusal(errno))
    throw file_error(file.name(), "set its modification time");
}

ExtendedAttributes extended_attributes_of(const Path& path, mode_t mode) {
  ExtendedAttributes found{.safe_mode = mode};
  // File systems without attributes answer with several errors, EIO among them.
  if (listxattr(path.c_str(), nullptr, 0) <= 0) return found;
  std::string names(64 * kib, '\0');
  const ssize_t size = listxattr(path.c_str(), names.data(), names.size());
  for (std::size_t at = 0; std::cmp_less(at, size); at += std::strlen(&names[at]) + 1) {
    const std::string_view name = &names[at];
    if (name == acl_name) found.safe_mode = mode_without_acl(path, mode);
    found.has_acl = found.has_acl || name.starts_with("system.posix_acl_");
    found.has_others = found.has_others || name.starts_with("user.") || name == "security.capability";
  }
  return found;
}

}  // namespace aes_cluster
