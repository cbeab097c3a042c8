#include "format/manifest.hpp"

#include "support.hpp"
#include "tree/selection.hpp"

namespace aes_cluster {
namespace {

Manifest manifest_of(const std::vector<std::pair<std::string, EntryKind>>& entries) {
  Manifest manifest;
  manifest.entries.emplace_back();
  for (const auto& [path, kind] : entries)
    manifest.entries.push_back({.path = path, .kind = kind, .data = std::string(56, 'h')});
  return manifest;
}

TEST(Manifests, HaveTheDocumentedBytes) {
  Manifest manifest;
  manifest.entries.push_back({"a", EntryKind::link, 0777, 1, 2, 0, {300, 4}, {-1, 6}, "to"});
  const std::string bytes = encode_manifest_for_pack(manifest);
  EXPECT_EQ(bytes.substr(0, 23), "aes_cluster manifest 1\n");
  EXPECT_EQ(to_hex(bytes_of(bytes.substr(23))),
            "0101"
            "0161"
            "02"
            "ff03"
            "0102"
            "00"
            "ac0204"
            "ffffffffffffffffff0106"
            "02746f"
            "00");
  EXPECT_EQ(encode_manifest_for_pack(parse_manifest(bytes, "m")), bytes);
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW(parse_manifest(bytes.substr(0, size), "m"), Error);
  EXPECT_ERROR(parse_manifest(bytes + "x", "m"), 4, "damaged");
}

TEST(Manifests, OfVersion2AddTheirNotesAfterTheEntries) {
  Manifest manifest = manifest_of({{"a", EntryKind::file}});
  manifest.previous = "h";
  manifest.entries[0].inode = 300;
  manifest.entries[0].is_mount_point = true;
  manifest.entries[1].is_doubted = true;
  const std::string bytes = encode_manifest(manifest);
  EXPECT_EQ(bytes, "aes_cluster manifest 2" + encode_manifest_for_pack(manifest).substr(22) +
                       std::string("\1h\xac\2\1\0\2", 7));
  EXPECT_EQ(encode_manifest(parse_manifest(bytes, "m")), bytes);
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW(parse_manifest(bytes.substr(0, size), "m"), Error);
}

TEST(Manifests, CannotLeadOutsideTheTree) {
  constexpr EntryKind file = EntryKind::file;
  constexpr EntryKind folder = EntryKind::folder;
  check_structure(manifest_of({{"a", folder}, {"a/..b", file}, {"\n", EntryKind::link}}), "m");
  for (const Manifest& manifest :
       {manifest_of({{"../x", file}}), manifest_of({{"..", folder}}), manifest_of({{"/x", file}}),
        manifest_of({{"", folder}}), manifest_of({{"a", folder}, {"a/..", folder}}),
        manifest_of({{"a", folder}, {"a//b", file}}), manifest_of({{"a", EntryKind::link}, {"a/b", file}}),
        manifest_of({{"a/b", file}, {"a", folder}}), manifest_of({{"a", EntryKind::link}, {"a", folder}}),
        manifest_of({{std::string("..\0", 3), folder}}), Manifest()}) {
    EXPECT_ERROR(check_structure(manifest, "m"), 4, "damaged");
  }
}

Selection selection_of(const std::string& list) {
  return {list, "data", [](const std::string& path) { return path == "data/inner"; }, "list"};
}

TEST(Selections, AreReadAsPeopleWriteThem) {
  const std::string absolute = std::filesystem::absolute("data/a/b");
  for (const std::string& list : {std::string("a/b"), std::string("\xef\xbb\xbf./a//b/\r\n\r\n"),
                                  std::string("data/a/b\n"), absolute, std::string("a/b\0", 4)}) {
    const Selection selection = selection_of(list);
    const std::vector<Error> unfound = selection.unfound_errors("data", "the tree", "");
    ASSERT_EQ(unfound.size(), 1U) << list;
    EXPECT_EQ(unfound[0].path(), "data/a/b") << list;
    EXPECT_TRUE(selection.includes("a") && selection.includes("a/b") && selection.includes("a/b/c"));
    EXPECT_FALSE(selection.includes("a/bc") || selection.includes("b"));
  }
  EXPECT_TRUE(selection_of("data/inner").includes("data/inner"));
  EXPECT_TRUE(selection_of(std::string("line\nend\r\0", 10)).includes("line\nend\r"));
  EXPECT_ERROR(selection_of("a/../../b"), 2, "outside");
  EXPECT_ERROR(Selection(
                   "p/README\np/p/README", "p", [](const std::string&) { return true; }, "list"),
               2, "could be");
  EXPECT_ERROR(selection_of("/etc"), 2, "outside");
  EXPECT_ERROR(selection_of("\n"), 2, "no file");
  EXPECT_ERROR(selection_of(std::string("\xff\xfe"
                                        "a\0",
                                        4)),
               2, "UTF-16");
}

}  // namespace
}  // namespace aes_cluster
