// Damage to a part, or to a file of a tree, costs only what it touches. The cases that need no process are in
// tests/unit/part_damage_test.cpp and tree_damage_test.cpp.

#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

class DamagedParts : public Transcript {
 protected:
  static constexpr std::uint64_t part_bytes = 3 * chunk_size;  // of plaintext

  DamagedParts() { make_key(); }

  void make_parts(std::uint64_t count) {
    plain = make_file("data", count * part_bytes - 5000);
    ok("rm -rf whole.parts && aes_cluster --no-sync --input data --output whole --split " +
       to_string(chunk_offset(3)));
  }

  static std::string part(std::uint64_t index) { return "bad.parts/00000" + to_string(index); }

  void spoil(const std::string& commands) {
    ok("rm -rf bad.parts out* && cp -r whole.parts bad.parts && " + commands);
  }

  // Every part but those in `spoilt` comes back by --range and by --salvage, and verify blames none of them.
  void check_others_survive(const std::set<std::uint64_t>& spoilt, const std::string& program) {
    const Outcome verified = run(program + " verify --input bad.parts");
    EXPECT_EQ(verified.status, 4) << verified.transcript();
    for (const std::string& line : verified.lines("damaged: ")) {
      const std::uint64_t begin = std::stoull(line);
      const std::uint64_t end = begin + std::stoull(line.substr(line.find(':') + 1));
      for (std::uint64_t at = begin; at < std::min(end, plain.size()); at += chunk_size)
        EXPECT_TRUE(spoilt.contains(at / part_bytes)) << verified.transcript();
    }
    const Outcome salvage = run(program + " decrypt --no-sync --input bad.parts --output out --salvage");
    ASSERT_TRUE(salvage.status == 0 || salvage.status == 4) << salvage.transcript();
    const std::string salvaged = read(salvage.status == 0 ? "out" : "out.salvaged");
    if (salvage.status == 0) {
      EXPECT_TRUE(salvaged == plain);
    }
    std::string ranges = "true";
    std::string expected;
    for (std::uint64_t index = 0; index * part_bytes < plain.size(); ++index) {
      if (spoilt.contains(index)) continue;
      const std::string bytes = plain.substr(index * part_bytes, part_bytes);
      EXPECT_TRUE(salvaged.substr(index * part_bytes, part_bytes) == bytes) << "part " << index;
      expected += bytes;
      ranges += " && aes_cluster decrypt --input bad.parts --output - --range " +
                to_string(index * part_bytes) + ":" + to_string(bytes.size());
    }
    EXPECT_TRUE(ok(ranges).out == expected);
  }

  std::string plain;
};

TEST_F(DamagedParts, SpoilNoOtherOnSeveralRanks) {
  make_parts(5);
  spoil("rm " + part(1) + " && truncate -s 100 " + part(3));
  for (const std::string io : {"posix", "scatter"}) {
    check_others_survive({1, 3}, mpirun(2) + "aes_cluster --fragment-size 32K --io " + io);
    ok("rm out.salvaged");
  }
}

TEST_F(DamagedParts, AStoppedSalvageResumes) {
  make_parts(9);
  spoil("rm " + part(1));
  const std::string job = "aes_cluster decrypt --input bad.parts --output out --salvage --resume";
  fails(75, with_fault("call=write file=partial delay=40 after=100000 signal=15") + job +
                " --threads 1 --fragment-size 16K");
  EXPECT_EQ(fails(4, job, {"out.salvaged"}).lines("damaged: "), Words{"49152:49152"});
  EXPECT_FALSE(exists("out"));
  EXPECT_TRUE(read("out.salvaged") == plain.replace(part_bytes, part_bytes, part_bytes, '\0'));
}

TEST_F(DamagedParts, ARangeReadsNoOtherOneAfterTheHeader) {
  make_parts(4);
  const std::string job = "aes_cluster decrypt --input whole.parts --output - --range 0:100";
  for (const std::string other : {"000001", "000002", "000003"})
    EXPECT_TRUE(ok(with_fault("call=read errno=5 file=" + other) + job).out == plain.substr(0, 100));
}

TEST_F(DamagedParts, AnUnreadableOneIsNotMissing) {
  for (const std::uint64_t count : {2U, 4U}) {
    make_parts(count);
    spoil("chmod 0 " + part(1));
    for (const std::string job : {"verify", "decrypt --output out --salvage"})
      refused(1, unprivileged() + "aes_cluster --input bad.parts " + job, {part(1), "Permission denied"});
    EXPECT_TRUE(ok(unprivileged() + "aes_cluster decrypt --input bad.parts --output - --range 0:100").out ==
                plain.substr(0, 100));
  }
}

class DamagedTrees : public Transcript {
 protected:
  DamagedTrees() {
    make_key();
    for (const std::string name : {"cut", "flipped", "gone", "long", "swapped", "sub/inner", "whole"})
      make_file("tree/" + name, 40000);
    make_file("tree/large", 3 * mib);
    ok("aes_cluster --input tree");
  }
};

TEST_F(DamagedTrees, VerifyListsAllTheDamage) {
  for (const std::uint64_t chunk : {1U, 100U, 180U}) flip_bit("tree.enc/large.enc", chunk_offset(chunk));
  for (const std::uint64_t chunk : {0U, 2U}) flip_bit("tree.enc/flipped.enc", chunk_offset(chunk));
  flip_bit("tree.enc/long.enc", chunk_offset(1));
  ok("cd tree.enc && rm -r gone.enc sub && truncate -s 20000 cut.enc && echo >>long.enc && "
     "cp whole.enc swapped.enc");
  for (const std::string& job : Words{"aes_cluster verify", "aes_cluster verify --against tree",
                                      mpirun(3) + "aes_cluster verify --fragment-size 64K"}) {
    const Outcome outcome = run(job + " --input tree.enc");
    SCOPED_TRACE(outcome.transcript());
    EXPECT_EQ(outcome.status, 4);
    EXPECT_EQ(outcome.lines("damaged: "),
              (Words{"16384:23616 tree.enc/cut.enc", "0:16384 tree.enc/flipped.enc",
                     "32768:7232 tree.enc/flipped.enc", "16384:16384 tree.enc/large.enc",
                     "1638400:16384 tree.enc/large.enc", "2949120:16384 tree.enc/large.enc",
                     "16384:16384 tree.enc/long.enc"}));
    for (const std::string name : {"gone", "swapped", "sub/inner"})
      EXPECT_TRUE(outcome.says("tree.enc/" + name + ".enc: ")) << name;
    EXPECT_FALSE(outcome.says("whole"));
  }
}

TEST_F(DamagedTrees, UnreadableIsNotMissing) {
  for (const std::string closed : {"0 tree.enc/sub", "444 tree.enc/sub", "0 tree.enc/sub/inner.enc",
                                   "0 tree/sub", "0 tree/sub/inner", "0 tree.enc/aes_cluster.manifest"}) {
    ok("chmod " + closed);
    const Outcome outcome = run(unprivileged() + "aes_cluster verify --input tree.enc --against tree");
    SCOPED_TRACE(closed + outcome.transcript());
    EXPECT_EQ(outcome.status, 1);
    EXPECT_TRUE(outcome.says("Permission denied"));
    EXPECT_FALSE(outcome.says("missing"));
    ok("chmod -R u+rwX tree tree.enc");
  }
}

TEST_F(DamagedTrees, AnUnreadableFolderSpoilsNoOtherFile) {
  ok("chmod 0 tree.enc/sub");
  const std::string job = "aes_cluster decrypt --input tree.enc --output back --resume";
  EXPECT_EQ(run(unprivileged() + job).status, 1);
  ok("diff -r -x sub tree back && chmod 700 tree.enc/sub");
  ok(job + " && diff -r tree back");
}

}  // namespace
}  // namespace aes_cluster::test
