#include "harness/packs.hpp"

namespace aes_cluster::test {
namespace {

class DamagedPack : public Packs {
 protected:
  DamagedPack() { ok(pack); }

  const std::string verify = "aes_cluster verify --input data.tar.enc --against data";
};

TEST_F(DamagedPack, DoesWithoutItsIndex) {
  const std::string listed = ok("aes_cluster list --input data.tar.enc | cut -c 1,7-").out;
  flip_bit("data.tar.enc", 1000);
  EXPECT_TRUE(ok(mpirun(2) + unpack).says("index is damaged"));
  check_equal("back");
  EXPECT_EQ(ok("aes_cluster list --input data.tar.enc | cut -c 1,7-").out, listed);
  lists(4, verify, {"index is damaged"});
}

TEST_F(DamagedPack, LosesOnlyTheFileThatIsHitAndSalvagesTheRestOfIt) {
  const std::uint64_t at = sealed_offset_of(read("data/large").substr(5 * mib, 32));
  flip_bit("data.tar.enc", at);
  lists(4, unpack, {"data.tar.enc/large", "1 failure"});
  EXPECT_EQ(run("diff -r --no-dereference data back").out, "Only in data: large\n");

  const Outcome job = lists(4, unpack + " --salvage --resume", {".salvaged"});
  const std::string range = job.lines("damaged: ").at(0);
  const std::uint64_t start = std::stoull(range);
  EXPECT_EQ(range, to_string(start) + ":16384 data.tar.enc/large");
  EXPECT_TRUE(read("back/large.salvaged") == read("data/large").replace(start, chunk_size, chunk_size, '\0'));

  flip_bit("data.tar.enc", at);
  ok("rm back/large.salvaged && " + unpack + " --resume");
  check_equal("back");
}

TEST_F(DamagedPack, FailsTheHardLinksOfAFileThatIsLost) {
  flip_bit("data.tar.enc", sealed_offset_of(read("data/small")));
  lists(4, unpack, {"data.tar.enc/small", "back/sub/hard: is a hard link to back/small"});
  EXPECT_FALSE(exists("back/sub/hard"));
}

TEST_F(DamagedPack, IsNotVerifiedIfOnlyItsHeadersAreHit) {
  ok("cd data/sub && seq -f 'folder-%g' 60 | xargs mkdir");
  ok(pack + " --force");
  flip_bit("data.tar.enc", sealed_offset_of("data/sub/folder-4/"));
  lists(4, verify, {"holds no file's data"});
  ok(unpack);
  check_equal("back");
}

TEST_F(DamagedPack, SearchesForHeadersOnlyUnderSalvage) {
  flip_bit("data.tar.enc", sealed_offset_of("data/middle"));
  flip_bit("data.tar.enc", 1000);
  lists(4, unpack, {"nothing tells which entries", "--salvage"});
  EXPECT_FALSE(exists("back/zlast"));
  lists(4, "rm -r back* && " + unpack + " --salvage", {"nothing tells which entries"});
  ok("diff -r --no-dereference data/sub back/sub && cmp data/zlast back/zlast && cmp data/sparse "
     "back/sparse");
  EXPECT_TRUE(exists("back.aes_cluster-incomplete"));
  EXPECT_FALSE(exists("back/middle"));
}

TEST_F(DamagedPack, IsNotMisledByATarThatItHolds) {
  ok("cd data && cp zlast ../new && echo old >zlast && tar c --format=pax -f ../a.tar -C .. data/middle "
     "data/small data/zlast "
     "&& mv ../a.tar . && cp ../new zlast");
  ok(pack + " --force && cp data.tar.enc sound");
  const std::uint64_t inner_header = sealed_offset_of(std::string("old\n\0\0\0", 7));
  for (const Words& hit : {Words{"data/a.tar"}, Words{"data/a.tar", "data/tail"}}) {
    ok("rm -rf back* && cp sound data.tar.enc");
    std::vector<std::uint64_t> offsets{1000};
    for (const std::string& name : hit) offsets.push_back(sealed_offset_of(name));
    for (const std::uint64_t offset : offsets) flip_bit("data.tar.enc", offset);
    ASSERT_GT(inner_header, offsets[1] + mib);
    lists(4, unpack + " --salvage", {"nothing tells which entries"});
    ok(hit.size() == 1
           ? "cmp data/zlast back/zlast && cmp data/large back/large"
           : "test ! -e back/zlast && test ! -e back/large && cmp data/large back/large.salvaged");
  }
}

TEST_F(DamagedPack, ThatIsCutOrExtendedSaysSo) {
  ok("echo more >>data.tar.enc");
  lists(4, verify, {"should have"});
  ok("truncate -s 9300K data.tar.enc");
  lists(4, unpack + " --salvage", {"zlast: needs data.tar.enc: truncated"});
  ok("cmp data/large back/large && cmp -n 32K data/middle back/middle.salvaged");
}

}  // namespace
}  // namespace aes_cluster::test
