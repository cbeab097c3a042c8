#pragma once

// Extended attributes. Linux stores POSIX ACLs as two of them.

#include <map>

#include "io/file.hpp"

namespace aes_cluster {

using FileAttributes = std::map<std::string, std::string>;  // the values, by name

constexpr const char* access_acl_name = "system.posix_acl_access";
constexpr const char* default_acl_name = "system.posix_acl_default";

inline bool is_acl(std::string_view name) { return name == access_acl_name || name == default_acl_name; }
// Those of the user's own give nobody any rights.
inline bool is_user_attribute(std::string_view name) { return name.starts_with("user."); }
// The rest, such as SELinux labels and Lustre's layouts, describe a site and not the data.
inline bool belongs_to_the_data(std::string_view name) {
  return is_user_attribute(name) || is_acl(name) || name == "security.capability";
}

// Whether a call on a file's attributes failed, with `cause`, only because its file system has none.
bool lacks_attributes(const Path& path, int cause);

// Those that belong to the data.
FileAttributes read_attributes(const File& file);

// For a file that has its owner and its permissions already. `group` is whom an ACL's group rights were meant
// for. If the file system or the user's rights do not allow some attribute, the others are still set, and the
// refusal is returned. Any other fault is thrown.
[[nodiscard]] std::optional<Error> restore_attributes(const File& file, const FileAttributes& attributes,
                                                      gid_t group);

struct AclEntry {
  unsigned tag;  // ACL_USER_OBJ, and so on
  unsigned rights;
  std::uint32_t id;
};

std::vector<AclEntry> parse_acl(std::string_view attribute);
std::string encode_acl(std::vector<AclEntry> entries);

// The permission bits that give nobody more access, once this ACL is gone, than they had with it.
mode_t mode_without_acl(std::string_view attribute, mode_t mode);
// The mode that Linux shows for a file with this ACL.
mode_t mode_with_acl(std::string_view acl, mode_t mode);
// For a file that could not be given its group: its group and the others each get only what both had.
std::string acl_for_another_group(std::string_view acl);

}  // namespace aes_cluster
