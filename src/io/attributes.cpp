#include "io/attributes.hpp"

#include <endian.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include <algorithm>
#include <cstring>

#include "io/metadata.hpp"

namespace aes_cluster {
namespace {

constexpr std::size_t largest_attribute_bytes = 64 * kib;  // and the longest list of names

template <class Record>
std::string_view record_bytes(const Record& record) {
  return {reinterpret_cast<const char*>(&record), sizeof record};
}

void change_mode(const File& file, mode_t mode) {
  if (fchmod(file.descriptor(), mode & 07777) != 0 && !is_metadata_refusal(errno))
    throw file_error(file.name(), "set its permissions");
}

bool is_unsupported(int cause) { return cause == EOPNOTSUPP || cause == ENOSYS; }

// Whether trying again could never set these attributes. EINVAL is for an ID that a container does not know.
bool is_refusal(const File& file, const FileAttributes& attributes, int cause) {
  if (cause != ENOSPC)
    return is_owner_refusal(cause) || cause == E2BIG || cause == ERANGE ||
           lacks_attributes(file.descriptor_path(), cause);
  // ext4 keeps all of a file's attributes in one block, and calls the disk full if they do not fit.
  constexpr std::size_t overhead_bytes = 32;  // of the block, and of each attribute
  std::size_t bytes = overhead_bytes;
  for (const auto& [name, value] : attributes) bytes += overhead_bytes + name.size() + value.size();
  struct statvfs disk {};
  return fstatvfs(file.descriptor(), &disk) == 0 && disk.f_bavail != 0 && bytes > disk.f_bsize;
}

}  // namespace

// rclone answers EIO for a file, as a failing disk does. Only for a folder does it say that it has none.
bool lacks_attributes(const Path& path, int cause) {
  if (cause != EIO) return is_unsupported(cause);
  std::error_code unreachable;
  const Path folder = std::filesystem::canonical(path, unreachable).parent_path();
  return listxattr(folder.c_str(), nullptr, 0) < 0 && is_unsupported(errno);
}

FileAttributes read_attributes(const File& file) {
  if (const ssize_t size = flistxattr(file.descriptor(), nullptr, 0); size <= 0) {
    const int cause = errno;
    if (size == 0 || lacks_attributes(file.descriptor_path(), cause)) return {};
    throw file_error(file.name(), "list its attributes", cause);
  }
  std::string names(largest_attribute_bytes, '\0');
  const ssize_t size = flistxattr(file.descriptor(), names.data(), names.size());
  if (size < 0) throw file_error(file.name(), "list its attributes");
  FileAttributes attributes;
  std::string value(largest_attribute_bytes, '\0');
  for (std::size_t at = 0; std::cmp_less(at, size); at += std::strlen(&names[at]) + 1) {
    const char* const name = &names[at];
    if (!belongs_to_the_data(name)) continue;
    const ssize_t length = fgetxattr(file.descriptor(), name, value.data(), value.size());
    if (length < 0) throw file_error(file.name(), "read its attributes");
    attributes.emplace(name, value.substr(0, narrow<std::size_t>(length)));
  }
  return attributes;
}

std::optional<Error> restore_attributes(const File& file, const FileAttributes& attributes, gid_t group) {
  std::optional<Error> refusal;
  const auto set = [&](const std::string& name, std::string_view value) {
    if (fsetxattr(file.descriptor(), name.c_str(), value.data(), value.size(), 0) == 0) return;
    const int cause = errno;
    const Error error = file_error(file.name(), "set its attribute " + name, cause);
    if (!is_refusal(file, attributes, cause)) throw Error(error);
    if (!refusal) refusal = error;
  };
  const FileStatus status = file.status();
  // Only a file that may be written takes the user's attributes.
  const bool read_only = (status.st_mode & S_IWUSR) == 0;
  if (read_only) change_mode(file, status.st_mode | S_IWUSR);
  for (const auto& [name, value] : attributes) {
    if (!is_acl(name)) set(name, value);
  }
  if (read_only) change_mode(file, status.st_mode);
  for (const auto& [name, value] : attributes) {
    if (is_acl(name)) set(name, status.st_gid == group ? value : acl_for_another_group(value));
  }
  return refusal;
}

std::vector<AclEntry> parse_acl(std::string_view attribute) {
  std::vector<AclEntry> entries;
  posix_acl_xattr_entry stored{};
  for (std::size_t at = sizeof(posix_acl_xattr_header); at + sizeof stored <= attribute.size();
       at += sizeof stored) {
    std::memcpy(&stored, &attribute[at], sizeof stored);
    entries.push_back({le16toh(stored.e_tag), le16toh(stored.e_perm), le32toh(stored.e_id)});
  }
  return entries;
}

std::string encode_acl(std::vector<AclEntry> entries) {
  // Linux takes them only in this order.
  std::ranges::sort(entries, {}, [](const AclEntry& entry) { return std::pair(entry.tag, entry.id); });
  std::string attribute(record_bytes(posix_acl_xattr_header{htole32(POSIX_ACL_XATTR_VERSION)}));
  for (const AclEntry& entry : entries) {
    attribute +=
        record_bytes(posix_acl_xattr_entry{htole16(narrow<std::uint16_t>(entry.tag)),
                                           htole16(narrow<std::uint16_t>(entry.rights)), htole32(entry.id)});
  }
  return attribute;
}

// With an ACL, the group's bits in the mode are the ACL's mask, and the group's own rights are in the ACL.
// A user or group that the ACL names may also have fewer rights than the others have.
mode_t mode_without_acl(std::string_view attribute, mode_t mode) {
  const mode_t mask = mode >> 3 & 7;
  mode_t group = mask;
  mode_t other = mode & 7;
  for (const AclEntry& entry : parse_acl(attribute)) {
    if (entry.tag == ACL_GROUP_OBJ || entry.tag == ACL_USER) group &= entry.rights & mask;
    if (entry.tag == ACL_GROUP || entry.tag == ACL_USER) other &= entry.rights & mask;
  }
  return (mode & ~mode_t{077}) | group << 3 | other;
}

mode_t mode_with_acl(std::string_view acl, mode_t mode) {
  for (const AclEntry& entry : parse_acl(acl)) {
    if (entry.tag == ACL_USER || entry.tag == ACL_GROUP) continue;
    // The mask comes after the group's own entry, and takes its place.
    const unsigned shift = entry.tag == ACL_USER_OBJ ? 6 : entry.tag == ACL_OTHER ? 0 : 3;
    mode = (mode & ~(7U << shift)) | entry.rights << shift;
  }
  return mode;
}

std::string acl_for_another_group(std::string_view acl) {
  std::vector<AclEntry> entries = parse_acl(acl);
  unsigned common = 7;
  for (const AclEntry& entry : entries) {
    if (entry.tag == ACL_GROUP_OBJ || entry.tag == ACL_OTHER || entry.tag == ACL_MASK) common &= entry.rights;
  }
  for (AclEntry& entry : entries) {
    if (entry.tag == ACL_GROUP_OBJ || entry.tag == ACL_OTHER) entry.rights = common;
  }
  return encode_acl(entries);
}

}  // namespace aes_cluster
