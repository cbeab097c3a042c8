#include "pack/tar_header.hpp"

#include <gtest/gtest.h>

#include "pack/pax_records.hpp"

namespace aes_cluster {
namespace {

TarMember file_member(std::string path, std::uint64_t size) {
  return {
      .entry = {.path = std::move(path), .kind = EntryKind::file, .mode = 0640, .size = size, .data = ""}};
}

TarMember written_and_read(const TarMember& member) {
  const std::string header = write_tar_header(member);
  const std::string tar = header + std::string(1024, '\0');
  const ReadHeader found =
      read_tar_header([&](std::uint64_t offset) { return std::string_view(tar).substr(offset, 512); }, 0);
  EXPECT_EQ(found.found, ReadHeader::Found::member);
  EXPECT_EQ(found.bytes, header.size());
  return found.member;
}

// The lengths cross those at which a record's own length gains a digit, and the records fill a block.
TEST(TarHeaders, HoldTheWholeNameOfASparseFile) {
  for (std::string name = "d/\xff"; name.size() < 1100; name += name.size() % 200 == 0 ? "/x" : "x") {
    TarMember member = file_member(name, mib);
    member.extents = {{4096, 8192}};
    ASSERT_EQ(pax_value(write_tar_header(member), "GNU.sparse.name"), name);
    const TarMember found = written_and_read(member);
    ASSERT_EQ(found.entry.path, name);
    ASSERT_EQ(found.extents, member.extents);
  }
}

TEST(TarHeaders, GiveALargeSparseFileOnlyOneSize) {
  for (const std::uint64_t data : {9 * gib, 5000 * gib}) {
    TarMember member = file_member("d/image", 2 * data);
    member.extents = {{4096, 4096 + data}};
    EXPECT_EQ(pax_value(write_tar_header(member), "size"), std::nullopt);
    const TarMember found = written_and_read(member);
    EXPECT_EQ(found.entry.size, 2 * data);
    EXPECT_EQ(found.extents, member.extents);
  }
}

TEST(TarHeaders, HoldLargeIdsAndAnAclWhateverItsMask) {
  const std::string acl =
      "user::rw-,user:4294967294:r--,group::rwx,group:2147483648:-w-,mask::r--,other::---";
  TarMember member = file_member("d/f", 0);
  member.entry.mode = 06640;
  member.entry.owner = 4294967294;
  member.entry.group = 2147483648;
  member.attributes = {{access_acl_name, acl_from_text(acl).value_or("")}, {"user.a", "\n9 path=x\n"}};
  EXPECT_EQ(pax_value(write_tar_header(member), "SCHILY.acl.access"), acl);
  const TarMember found = written_and_read(member);
  EXPECT_EQ(found.entry.path, "d/f");
  EXPECT_EQ(found.entry.mode, member.entry.mode);
  EXPECT_EQ(found.entry.owner, member.entry.owner);
  EXPECT_EQ(found.entry.group, member.entry.group);
  EXPECT_EQ(found.attributes, member.attributes);
}

TEST(TarHeaders, HaveNoAclButOneWithNumbers) {
  for (const char* text : {"user:alice:r--", "user:4294967296:r--", "user:-1:r--", "user:7x:r--",
                           "mask:7:r--", "user::r", "everyone::r--", "user::rw-,,other::---"})
    EXPECT_EQ(acl_from_text(text), std::nullopt) << text;
}

}  // namespace
}  // namespace aes_cluster
