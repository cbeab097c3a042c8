#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

class Split : public TeamTranscript {
 protected:
  Split() { make_key(); }
};
INSTANTIATE_TEST_SUITE_P(, Split, testing::ValuesIn(each_transport()), testing::PrintToStringParamName());

TEST_P(Split, PartsAreWholeChunksAndJoinToOneFile) {
  for (const std::uint64_t size : {std::uint64_t{0}, 12 * chunk_size, std::uint64_t{1000001}}) {
    SCOPED_TRACE(size);
    make_file("data", size);
    ok("rm -rf data.enc.parts && " + team("--input data --split 100K --fragment-size 64K"));
    Names parts = files("data.enc.parts");
    EXPECT_EQ(parts.erase(".aes_cluster.header"), 1U);
    EXPECT_EQ(read("data.enc.parts/.aes_cluster.header"),
              read("data.enc.parts/000000").substr(0, header_size));
    std::uint64_t joined = 0;
    for (const std::string& part : parts) {
      const std::uint64_t length = read("data.enc.parts/" + part).size();
      joined += length;
      EXPECT_LE(length, 100 * kib) << part;
      EXPECT_TRUE(part == *parts.rbegin() || joined % sealed_chunk_size == header_size) << part;
    }
    EXPECT_EQ(*parts.begin(), "000000");
    EXPECT_EQ(joined, sealed_size(size));
    ok("cat data.enc.parts/* >../joined");
    check_decrypts("../joined", "data");
    ok(team("decrypt --input data.enc.parts --output back --force --fragment-size 80K") +
       " && cmp data back");
  }
  ok(team("verify --input data.enc.parts/ --against data"));
  EXPECT_EQ(files(), (Names{"back", "data", "data.enc.parts", "key"}));
}

// There the parts' space is taken ahead of the writes.
TEST_P(Split, RoundTripsThroughTmpfs) {
  make_file("data", 3 * mib + 1);
  ok("shm=$(mktemp -d -p /dev/shm) && trap 'rm -r $shm' EXIT && " +
     team("--input data --output $shm/out --split 100K --threads 4") + " && cat $shm/out.parts/* >joined");
  check_decrypts("joined", "data");
}

TEST_P(Split, AMissingOrMisplacedPartIsExit4) {
  make_file("data", 400000);
  ok("aes_cluster --input data --split 100K --output ../good && aes_cluster --input data --split 100K "
     "--output ../other");
  for (const std::string harm :
       {"rm 000000", "rm 000002", "rm $(ls | tail -n 1)", "mv 000001 x; mv 000002 000001; mv x 000002",
        "cp ../../other.parts/000001 .", "truncate -s -16400 000001"}) {
    SCOPED_TRACE(harm);
    ok("rm -rf bad.parts && cp -r ../good.parts bad.parts && cd bad.parts && " + harm);
    refused(4, team("decrypt --input bad.parts --output back"), {"bad.parts"});
  }
}

TEST_P(Split, AStrayPartIsExit4OnlyForVerify) {
  make_file("data", 400000);
  ok("aes_cluster --input data --split 100K && cp data.enc.parts/000001 data.enc.parts/000009");
  lists(4, team("verify --input data.enc.parts"), {"000009"});
  EXPECT_TRUE(ok(team("decrypt --input data.enc.parts --output back") + " && cmp data back").says("000009"));
}

TEST_P(Split, AFailureLeavesNoParts) {
  make_file("data", 2 * mib);
  refused(1,
          with_fault("call=write file=partial after=200000 errno=28") +
              team("--input data --split 100K --fragment-size 32K"),
          {"data.enc", "No space left"});
}

using Parts = Transcript;

TEST_F(Parts, AreNeverReplacedOrWrittenOver) {
  make_key();
  make_file("data", 400000);
  ok("aes_cluster --input data --split 100K");
  refused(1, "aes_cluster --input data --split 100K --force", {"data.enc.parts"});
  refused(2, "aes_cluster decrypt --input data.enc.parts --output data.enc.parts/000001 --force", {"000001"});
}

TEST_F(Parts, MayOutnumberTheOpenFileLimit) {
  make_key();
  make_file("data", 300 * chunk_size);
  ok("ulimit -n 128 && aes_cluster --input data --split 17K --no-sync --threads 2");
  EXPECT_GE(files("data.enc.parts").size(), 300);
  ok("ulimit -n 128 && aes_cluster verify --input data.enc.parts --against data --threads 2");
}

}  // namespace
}  // namespace aes_cluster::test
