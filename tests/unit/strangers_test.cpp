// Anyone can encrypt to a public key, so a manifest or a pack's index may authenticate, and yet no
// aes_cluster wrote it.

#include "../manifest_bytes.hpp"
#include "pack/pack_index.hpp"
#include "support.hpp"

namespace aes_cluster::test {
namespace {

// Of a root and two more entries.
std::string manifest_with(const std::string& entries) {
  return "aes_cluster manifest 1\n" + number(1) + number(3) + entry("", folder) + entries;
}

void read_as_a_trees(const std::string& entries) {
  check_structure(parse_manifest(manifest_with(entries), "gift"), "gift");
}

TEST(StrangersManifests, CannotLeadOutsideOrMakeADevice) {
  const auto file_at = [](const std::string& path) { return entry(path, file, std::string(56, 'h'), 5); };
  read_as_a_trees(entry("a", folder) + file_at("a/x"));
  for (const std::string& entries : {
           entry("..", folder) + file_at("../x"),
           entry("a", folder) + file_at("/outside/x"),
           entry("a", symbolic_link, "/outside") + file_at("a/x"),
           entry("x", symbolic_link, "/outside/x") + file_at("x"),
           entry("a", folder) + entry("a/null", device),
           file_at("x") + entry("h", hard_link, "x"),
           entry("a", folder) + entry("b", symbolic_link, std::string("a\0b", 3)),
       }) {
    SCOPED_TRACE(testing::PrintToString(entries));
    EXPECT_ERROR(read_as_a_trees(entries), 4, "gift: the manifest is damaged");
  }
}

const std::string plain_member = number(512) + number(0) + number(0);

// As docs/formats.md lays it out.
PackIndex read_as_a_packs(const std::string& entries, const std::string& last_member = plain_member) {
  const std::string body =
      text("root") + text(manifest_with(entries)) + plain_member + plain_member + last_member;
  std::string bytes = std::string(tar_block_bytes, '\0') + "aes_cluster pack index 1\n" + text(body);
  bytes.resize(chunk_bytes);
  return parse_pack_index(bytes, "gift");
}

constexpr const char* unsafe_index = "gift: its index does not describe a tree that can be restored safely";

TEST(StrangersIndexes, CannotLeadOutsideOrMakeADevice) {
  EXPECT_EQ(read_as_a_packs(entry("a", folder) + entry("a/x", file, "", 5)).layout.members[2].data.size(),
            5U);
  for (const std::string& entries : {
           entry("..", folder) + entry("../x", file),
           entry("a", folder) + entry("/outside/y", file),
           entry("a", symbolic_link, "/outside") + entry("a/y", file),
           entry("x", symbolic_link, "/outside/x") + entry("x", file),
           entry("a", folder) + entry("h", hard_link, "../../outside/x"),
           entry("a", symbolic_link, "/outside") + entry("h", hard_link, "a/x"),
           entry("a", symbolic_link, "/outside/x") + entry("h", hard_link, "a"),
           entry("a", folder) + entry("a/null", device),
       }) {
    SCOPED_TRACE(testing::PrintToString(entries));
    EXPECT_ERROR(read_as_a_packs(entries), 4, unsafe_index);
  }
}

TEST(StrangersIndexes, CannotWritePastAFilesEndOrSetATrustedAttribute) {
  const std::string entries = entry("a", folder) + entry("x", file, "", 5);
  const auto with_data_up_to = [](std::uint64_t end) {
    return number(512) + number(1) + number(1) + number(0) + number(end) + number(0);
  };
  const auto with_attribute = [](const std::string& name) {
    return number(512) + number(0) + number(1) + text(name) + text("y");
  };
  read_as_a_packs(entries, with_data_up_to(5));
  EXPECT_ERROR(read_as_a_packs(entries, with_data_up_to(6)), 4, unsafe_index);
  read_as_a_packs(entries, with_attribute("user.x"));
  EXPECT_ERROR(read_as_a_packs(entries, with_attribute("trusted.x")), 4, unsafe_index);
}

}  // namespace
}  // namespace aes_cluster::test
