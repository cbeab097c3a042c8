#include "pack/tar_header.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>
#include <linux/posix_acl.h>

#include <algorithm>
#include <memory>

#include "pack/pack_index.hpp"
#include "pack/pax_records.hpp"

namespace aes_cluster {
namespace {

using Archive = std::unique_ptr<archive, int (*)(archive*)>;
using ArchiveEntry = std::unique_ptr<archive_entry, void (*)(archive_entry*)>;

std::string_view acl_keyword_of(std::string_view name) {
  return name == access_acl_name ? "SCHILY.acl.access" : "SCHILY.acl.default";
}

template <class Pointer>
Pointer* made(Pointer* pointer) {
  if (pointer == nullptr) throw std::bad_alloc();
  return pointer;
}

void check(archive* tar, std::int64_t result, std::string_view name) {
  if (result >= ARCHIVE_OK) return;
  const char* const reason = archive_error_string(tar);
  throw Error(ErrorKind::unsupported, name,
              fmt::format("libarchive cannot handle its tar header: {}",
                          reason != nullptr ? reason : "no reason given"),
              "leave it out with --exclude, or encrypt the tree without --pack");
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(bytes_of(text), [](std::uint8_t byte) { return byte < 0x80; });
}

// GNU tar and libarchive escape other names in different ways.
bool is_plain_attribute(const FileAttributes::value_type& attribute) {
  return std::ranges::all_of(bytes_of(attribute.first), [](std::uint8_t byte) {
    return byte > ' ' && byte < 0x7f && byte != '%' && byte != '=';
  });
}

// A reader that drops the ACL must give nobody more access by that.
mode_t mode_in_header(const TarMember& member) {
  const auto acl = member.attributes.find(access_acl_name);
  return acl == member.attributes.end() ? member.entry.mode
                                        : mode_without_acl(acl->second, member.entry.mode);
}

// Given a default ACL alone, bsdtar 3.8 makes a folder of mode 0. So the mode is then written as an ACL too.
FileAttributes attributes_in_header(const TarMember& member) {
  FileAttributes attributes = member.attributes;
  if (!attributes.contains(default_acl_name)) return attributes;
  const std::uint32_t mode = member.entry.mode;
  attributes.emplace(access_acl_name, encode_acl({{ACL_USER_OBJ, mode >> 6 & 7, 0},
                                                  {ACL_GROUP_OBJ, mode >> 3 & 7, 0},
                                                  {ACL_OTHER, mode & 7, 0}}));
  return attributes;
}

// This only makes libarchive write the ACL's record, which `correct_records` then fills. Given the real ACL,
// it would put the group's own rights in the mode, whatever the mask, and write IDs from 2^31 on as root's.
void reserve_acl(archive_entry* header, std::string_view name) {
  const int type = name == access_acl_name ? ARCHIVE_ENTRY_ACL_TYPE_ACCESS : ARCHIVE_ENTRY_ACL_TYPE_DEFAULT;
  if (archive_entry_acl_add_entry(header, type, 0, ARCHIVE_ENTRY_ACL_MASK, -1, nullptr) != ARCHIVE_OK)
    throw std::bad_alloc();
}

void correct_records(std::string& header, const TarMember& member) {
  for (const auto& [name, value] : attributes_in_header(member)) {
    if (is_acl(name)) replace_pax_value(header, acl_keyword_of(name), acl_as_text(value));
  }
  if (!member.extents) return;
  // libarchive cuts a long name short here if it is not ASCII.
  replace_pax_value(header, "GNU.sparse.name", member.entry.path);
  // It adds this for 8 GiB of data, though the member's own header has the size too. Python's tarfile would
  // take it for the file's size, and lose its place in the tar.
  remove_pax_record(header, "size");
}

ArchiveEntry describe(const TarMember& member) {
  const Entry& entry = member.entry;
  ArchiveEntry described(made(archive_entry_new()), archive_entry_free);
  archive_entry* const header = described.get();
  archive_entry_copy_pathname(header, entry.path.c_str());
  archive_entry_set_filetype(header, entry.kind == EntryKind::folder ? AE_IFDIR
                                     : entry.kind == EntryKind::link ? AE_IFLNK
                                                                     : AE_IFREG);
  archive_entry_set_perm(header, mode_in_header(member));
  archive_entry_set_uid(header, entry.owner);
  archive_entry_set_gid(header, entry.group);
  archive_entry_set_size(header, narrow<la_int64_t>(entry.size));
  archive_entry_set_mtime(header, entry.modified.tv_sec, entry.modified.tv_nsec);
  if (!member.owner_name.empty()) archive_entry_copy_uname(header, member.owner_name.c_str());
  if (entry.kind == EntryKind::link) archive_entry_copy_symlink(header, entry.data.c_str());
  if (entry.kind == EntryKind::hard_link) archive_entry_copy_hardlink(header, entry.data.c_str());
  if (member.extents && member.extents->empty()) archive_entry_sparse_add_entry(header, 0, 0);
  for (const Range range : member.extents.value_or(std::vector<Range>()))
    archive_entry_sparse_add_entry(header, narrow<la_int64_t>(range.begin), narrow<la_int64_t>(range.size()));
  for (const auto& [name, value] : attributes_in_header(member)) {
    is_acl(name) ? reserve_acl(header, name)
                 : archive_entry_xattr_add_entry(header, name.c_str(), value.data(), value.size());
  }
  return described;
}

FileAttributes attributes_in(archive_entry* header) {
  FileAttributes attributes;
  const char* name = nullptr;
  const void* value = nullptr;
  std::size_t size = 0;
  for (archive_entry_xattr_reset(header);
       archive_entry_xattr_next(header, &name, &value, &size) == ARCHIVE_OK;) {
    if (belongs_to_the_data(name)) attributes[name].assign(static_cast<const char*>(value), size);
  }
  return attributes;
}

// libarchive reads no ID from 2^31 on, and ignores the mask. Returns false for an ACL that no pack has.
bool read_acls(std::string_view bytes, TarMember& member) {
  for (const std::string_view name : {access_acl_name, default_acl_name}) {
    const std::optional<std::string_view> text = pax_value(bytes, acl_keyword_of(name));
    if (!text) continue;
    const std::optional<std::string> acl = acl_from_text(*text);
    if (!acl) return false;
    if (name == access_acl_name) member.entry.mode = mode_with_acl(*acl, member.entry.mode);
    // Linux stores no ACL that only repeats the mode.
    if (name == default_acl_name || parse_acl(*acl).size() > 3) member.attributes[std::string(name)] = *acl;
  }
  return true;
}

// `bytes` are those from which libarchive has read `header`.
std::optional<TarMember> member_in(archive_entry* header, std::string_view bytes) {
  const char* const path = archive_entry_pathname(header);
  const char* const first_name = archive_entry_hardlink(header);
  const char* const target = first_name != nullptr ? first_name : archive_entry_symlink(header);
  const mode_t type = archive_entry_filetype(header);
  const EntryKind kind = first_name != nullptr                   ? EntryKind::hard_link
                         : type == AE_IFREG                      ? EntryKind::file
                         : type == AE_IFDIR                      ? EntryKind::folder
                         : type == AE_IFLNK && target != nullptr ? EntryKind::link
                                                                 : EntryKind::missing;
  const auto size = static_cast<std::uint64_t>(archive_entry_size(header));
  if (path == nullptr || kind == EntryKind::missing || size >= largest_file_bytes) return std::nullopt;

  TarMember member;
  Entry& entry = member.entry;
  // In a pack of an earlier release, only this record has the whole name of a sparse file.
  entry.path = pax_value(bytes, "path").value_or(path);
  entry.kind = kind;
  entry.mode = mode_field_of(bytes);  // beside an ACL, libarchive 3.8 does not read it
  entry.owner = static_cast<std::uint32_t>(archive_entry_uid(header));
  entry.group = static_cast<std::uint32_t>(archive_entry_gid(header));
  entry.size = kind == EntryKind::file ? size : 0;
  entry.modified = {archive_entry_mtime(header), archive_entry_mtime_nsec(header)};
  if (target != nullptr) entry.data = target;
  member.attributes = attributes_in(header);
  if (!read_acls(bytes, member)) return std::nullopt;
  if (entry.path.ends_with('/')) entry.path.pop_back();
  if (archive_entry_sparse_reset(header) == 0) return member;
  std::vector<Range>& extents = member.extents.emplace();
  for (la_int64_t begin = 0, length = 0; archive_entry_sparse_next(header, &begin, &length) == ARCHIVE_OK;) {
    if (length != 0) extents.push_back({narrow<std::uint64_t>(begin), narrow<std::uint64_t>(begin + length)});
  }
  return member;
}

}  // namespace

// A writer of its own for each header lets any thread of any rank make any member.
std::string write_tar_header(const TarMember& member) {
  struct Sink {
    std::string bytes;
    bool open = true;
  } sink;
  const auto take = [](archive* /*tar*/, void* client, const void* bytes, std::size_t size) -> la_ssize_t {
    Sink& own = *static_cast<Sink*>(client);
    try {
      if (own.open) own.bytes.append(static_cast<const char*>(bytes), size);
    } catch (const std::bad_alloc&) {
      return -1;
    }
    return own.open ? static_cast<la_ssize_t>(size) : -1;
  };
  // A writer that is closed pads its member out with zeros, unless they are refused.
  const auto refuse_more_and_free = [&](archive* tar) {
    sink.open = false;
    archive_write_free(tar);
  };
  const std::unique_ptr<archive, decltype(refuse_more_and_free)> tar(made(archive_write_new()),
                                                                     refuse_more_and_free);
  const auto checked = [&](std::int64_t result) { check(tar.get(), result, member.entry.path); };
  checked(archive_write_set_format_pax(tar.get()));
  checked(archive_write_set_bytes_per_block(tar.get(), 0));
  // Names are bytes, and no locale may change them.
  if (!is_ascii(member.entry.path) || !is_ascii(member.entry.data))
    checked(archive_write_set_format_option(tar.get(), "pax", "hdrcharset", "BINARY"));
  checked(archive_write_set_format_option(
      tar.get(), "pax", "xattrheader",
      std::ranges::all_of(member.attributes, is_plain_attribute) ? "SCHILY" : "LIBARCHIVE"));
  checked(archive_write_open(tar.get(), &sink, nullptr, take, nullptr));
  checked(archive_write_header(tar.get(), describe(member).get()));
  if (member.extents) checked(archive_write_data(tar.get(), "", 0));  // which writes the map of its holes
  naming(member.entry.path, [&] { correct_records(sink.bytes, member); });
  return std::move(sink.bytes);
}

ReadHeader read_tar_header(const TarSource& source, std::uint64_t offset) {
  struct Cursor {
    const TarSource& source;
    std::uint64_t offset;
    std::string given{};
    std::exception_ptr failure{};
  } cursor{source, offset};
  const auto give = [](archive* /*tar*/, void* client, const void** bytes) -> la_ssize_t {
    Cursor& own = *static_cast<Cursor*>(client);
    try {
      const std::string_view next = own.source(own.offset);
      own.offset += next.size();
      own.given += next;
      *bytes = next.data();
      return static_cast<la_ssize_t>(next.size());
    } catch (...) {
      own.failure = std::current_exception();
      return -1;
    }
  };
  const Archive tar(made(archive_read_new()), archive_read_free);
  check(tar.get(), archive_read_support_format_tar(tar.get()), "the pack");
  archive_entry* header = nullptr;
  int result = archive_read_open(tar.get(), &cursor, nullptr, give, nullptr);
  if (result == ARCHIVE_OK) result = archive_read_next_header(tar.get(), &header);
  if (cursor.failure) std::rethrow_exception(cursor.failure);
  if (result == ARCHIVE_EOF) return {ReadHeader::Found::end};
  // A warning says that a name is not text in this locale. Its bytes are given all the same.
  std::optional<TarMember> member =
      result == ARCHIVE_OK || result == ARCHIVE_WARN ? member_in(header, cursor.given) : std::nullopt;
  if (!member) return {};
  return {ReadHeader::Found::member, std::move(*member),
          in_whole_blocks(narrow<std::uint64_t>(archive_filter_bytes(tar.get(), 0)))};
}

void check_has_libarchive() {}

}  // namespace aes_cluster
