// Damage to compressed data costs the frames that it touches, and no more.

#include "harness/compressing.hpp"

namespace aes_cluster::test {
namespace {

// The data does not shrink, which puts its frames at known places. A slab takes 513 chunks, and its two
// frames share the one in the middle.
class CompressedDamage : public Compressing {
 protected:
  static constexpr std::uint64_t slab_chunks = 513, shared_chunk = 256;

  // The file has two full slabs and a short one. Its last chunk holds only the end of the seek table.
  std::string seal_file(const std::string& options = "") {
    std::string plain = make_file("data", 2 * slab_size + 3 * chunk_size - 60);
    ok(compress + "--input data " + options);
    return plain;
  }
  // Files a to e of 3 MiB each, in parts of 64 chunks. The frames end within b, c and d.
  void seal_pack() {
    for (const std::string name : {"a", "b", "c", "d", "e"})
      make_file("tree/" + name, 3 * mib - chunk_size / 2);
    make_text("tree/small", 1000);
    ok(compress + "--input tree --pack --output pack" + split);
  }

  void flip_last_bit(const std::string& name) const { flip_bit(name, size_of(name) - 1); }
  // Of these frames.
  static std::string bytes_of(std::uint64_t first, std::uint64_t count = 1) {
    return to_string(first * frame_size) + ":" + to_string(count * frame_size);
  }
  static std::string without(std::string plain, std::uint64_t first, std::uint64_t count = 1) {
    return plain.replace(first * frame_size, count * frame_size, count * frame_size, '\0');
  }
  // The job reports exactly these frames as lost, and saves all the others.
  Outcome check_salvage(const std::string& job, const std::string& plain, std::uint64_t first,
                        std::uint64_t count = 1) {
    Outcome outcome = lists(4, job, {"back.salvaged"});
    EXPECT_EQ(outcome.lines("damaged: "), Words{bytes_of(first, count)}) << job;
    EXPECT_TRUE(read("back.salvaged") == without(plain, first, count)) << job;
    ok("rm back.salvaged");
    return outcome;
  }
  static std::string piped(const std::string& job) { return "cat data.enc | " + job + "-"; }

  const std::string split = " --split " + to_string(chunk_offset(64));
  const std::string decrypt = "aes_cluster decrypt --no-sync --output back --input ";
  const std::string salvage = "aes_cluster decrypt --no-sync --salvage --output back --input ";
  const std::string verify = "aes_cluster verify --input ";
};

TEST_F(CompressedDamage, CostsTheFramesThatItTouches) {
  const std::string plain = seal_file();
  struct Case {
    std::uint64_t chunk, first_frame, frames;
  };
  for (const auto& [chunk, first, count] : {Case{0, 0, 1},
                                            {shared_chunk - 1, 0, 1},
                                            {shared_chunk, 0, 2},
                                            {slab_chunks - 1, 1, 1},
                                            {slab_chunks, 2, 1}}) {
    SCOPED_TRACE(chunk);
    flip_bit("data.enc", chunk_offset(chunk) + 5000);
    fails(4, decrypt + "data.enc", {"damaged", "--salvage"});
    EXPECT_EQ(files_starting("back"), Names{});
    EXPECT_EQ(lists(4, verify + "data.enc").lines("damaged: "), Words{bytes_of(first, count)});
    check_salvage(salvage + "data.enc", plain, first, count);
    flip_bit("data.enc", chunk_offset(chunk) + 5000);
  }
}

TEST_F(CompressedDamage, IsTheSameOnSeveralRanksAndSparesARangeBesideIt) {
  const std::string plain = seal_file();
  flip_bit("data.enc", chunk_offset(slab_chunks + 7));
  check_salvage(mpirun(3) + salvage + "data.enc", plain, 2);
  const std::string range = "aes_cluster decrypt --input data.enc --output - --range ";
  EXPECT_TRUE(ok(range + bytes_of(1)).out == plain.substr(frame_size, frame_size));
  EXPECT_TRUE(ok(range + bytes_of(3)).out == plain.substr(3 * frame_size, frame_size));
  EXPECT_EQ(fails(4, range + to_string(3 * frame_size - 1) + ":2", {"damaged"}).out, "");
}

TEST_F(CompressedDamage, ToASlabsHeadCostsAPipeTheWholeSlab) {
  const std::string plain = seal_file();
  for (const std::uint64_t slab : {0U, 1U}) {
    flip_bit("data.enc", chunk_offset(slab * slab_chunks));
    const Outcome stopped = fails(4, piped("aes_cluster decrypt --output - --input "), {"damaged"});
    EXPECT_TRUE(plain.substr(0, slab * slab_size).starts_with(stopped.out));
    check_salvage(piped(salvage), plain, 2 * slab, 2);
    flip_bit("data.enc", chunk_offset(slab * slab_chunks));
  }
  flip_bit("data.enc", chunk_offset(1));
  check_salvage(piped(salvage), plain, 0);
}

TEST_F(CompressedDamage, ToTheSeekTableCostsNoData) {
  const std::string plain = seal_file();
  flip_last_bit("data.enc");
  for (const std::string& job : {decrypt + "data.enc", piped(decrypt)})
    fails(4, job, {"seek table", "--salvage"});
  for (const std::string& job : {verify + "data.enc", piped(verify), mpirun(2) + verify + "data.enc"})
    EXPECT_EQ(lists(4, job, {"seek table"}).lines("damaged: "), Words{});
  for (const std::string& job : {salvage + "data.enc", piped(salvage), mpirun(2) + salvage + "data.enc"}) {
    EXPECT_TRUE(ok(job).says("the frames were found without it")) << job;
    ok("cmp data back && rm back");
  }
  // Then nothing tells where the frames lie of a slab that has lost its head.
  flip_bit("data.enc", chunk_offset(slab_chunks));
  check_salvage(salvage + "data.enc", plain, 2, 2);
}

TEST_F(CompressedDamage, ToTheSeekTableSparesARange) {
  const std::string plain = seal_file();
  flip_last_bit("data.enc");
  const std::string range = "aes_cluster decrypt --input data.enc --output - --range ";
  for (const unsigned frame : {0U, 3U})
    EXPECT_TRUE(ok(range + bytes_of(frame)).out == plain.substr(frame * frame_size, frame_size));
  flip_bit("data.enc", chunk_offset(slab_chunks));
  fails(4, range + bytes_of(3), {"seek table"});
  EXPECT_TRUE(fails(4, verify + "data.enc").says("seek table"));
}

TEST_F(CompressedDamage, ToTheSeekTableAndTheFirstChunkSparesNoRange) {
  seal_file();
  flip_last_bit("data.enc");
  flip_bit("data.enc", chunk_offset(0));
  const std::string range = "aes_cluster decrypt --input data.enc --output - --range " + bytes_of(3);
  for (const std::string& job : {range, range + " --salvage"})
    EXPECT_TRUE(fails(4, job, {"seek table"}).out.empty()) << job;
}

TEST_F(CompressedDamage, AStrayPartSpoilsNoPack) {
  seal_pack();
  ok("cp pack.parts/000003 pack.parts/000015");
  EXPECT_TRUE(ok(decrypt + "pack.parts --unpack && diff -r tree back").says("lies after the last part"));
  ok("aes_cluster list --input pack.parts");
  lists(4, verify + "pack.parts --against tree", {"000015"});
}

TEST_F(CompressedDamage, TheLastPartIsNamedIfItIsMissing) {
  seal_pack();
  ok("rm pack.parts/000014");
  for (const std::string& job :
       {salvage + "pack.parts --unpack", verify + "pack.parts", verify + "pack.parts --against tree"})
    EXPECT_EQ(lists(4, job).lines("damaged part: "), Words{"pack.parts/000014"}) << job;
}

TEST_F(CompressedDamage, ACutAnywhereIsFoundAndTheWholeFramesBeforeItAreSaved) {
  const std::string plain = seal_file();
  for (const auto& [size, frames] : {std::pair(chunk_offset(2 * slab_chunks), 4U),
                                     {chunk_offset(slab_chunks + shared_chunk + 1) + 99, 3U},
                                     {chunk_offset(slab_chunks), 2U},
                                     {chunk_offset(1), 0U},
                                     {header_size, 0U}}) {
    SCOPED_TRACE(size);
    ok("truncate -s " + to_string(size) + " data.enc");
    for (const std::string& job : {decrypt + "data.enc", piped(decrypt), verify + "data.enc", piped(verify)})
      lists(4, job, {"truncated"});
    EXPECT_EQ(files_starting("back"), Names{});
    if (frames == 0) continue;
    for (const std::string& job : {salvage + "data.enc", piped(salvage)}) {
      lists(4, job, {"truncated"});
      EXPECT_TRUE(read("back.salvaged") == plain.substr(0, frames * frame_size)) << job;
      ok("rm back.salvaged");
    }
  }
}

TEST_F(CompressedDamage, BytesAfterTheEndAreFound) {
  seal_file();
  for (const std::string bytes : {"1", "16400"}) {
    ok("head -c " + bytes + " /dev/zero >>data.enc");
    for (const std::string& job : {decrypt + "data.enc", piped(decrypt), verify + "data.enc"})
      lists(4, job, {"seek table"});
    ok(salvage + "data.enc && cmp data back && rm back");
  }
}

TEST_F(CompressedDamage, VerifyNamesOnlyThePartsThatAreDamaged) {
  const std::string plain = seal_file(split);
  flip_bit("data.enc.parts/000005", 99);
  ok("rm data.enc.parts/000007");
  const Words both{"data.enc.parts/000005", "data.enc.parts/000007"};
  EXPECT_EQ(lists(4, verify + "data.enc.parts").lines("damaged part: "), both);
  EXPECT_EQ(check_salvage(salvage + "data.enc.parts", plain, 1).lines("damaged part: "), both);
  flip_last_bit("data.enc.parts/000016");
  EXPECT_EQ(lists(4, verify + "data.enc.parts").lines("damaged part: "),
            (Words{both[0], both[1], "data.enc.parts/000016"}));
}

TEST_F(CompressedDamage, VerifyNamesThePartWithADamagedSeekTable) {
  seal_file(split);
  flip_last_bit("data.enc.parts/000016");
  EXPECT_EQ(lists(4, verify + "data.enc.parts").lines("damaged part: "), Words{"data.enc.parts/000016"});
}

TEST_F(CompressedDamage, ARangeNeedsTheFirstPartTheLastAndThoseOfItsFrames) {
  const std::string plain = seal_file(split);
  ok("cd data.enc.parts && rm 00000[1-7] 00001[3-5]");
  const std::string range = "aes_cluster decrypt --input data.enc.parts --output - --range ";
  EXPECT_TRUE(ok(range + bytes_of(2)).out == plain.substr(2 * frame_size, frame_size));
  fails(4, range + to_string(2 * frame_size - 1) + ":2", {"data.enc.parts/00000"});
  // Without the table, the frames of a slab are still found by its head.
  EXPECT_TRUE(ok("rm data.enc.parts/000016 && " + range + bytes_of(2)).out ==
              plain.substr(2 * frame_size, frame_size));
  fails(4, "rm data.enc.parts/000008 && " + range + bytes_of(2), {"seek table"});
}

TEST_F(CompressedDamage, ThePartsThatListNamesAreAllThatAFileOfAPackNeeds) {
  seal_pack();
  const Outcome listed = ok("echo d >list && aes_cluster list --input pack.parts --files-from list >&2");
  // The first frame has the index, the third has the file, and the last part has the seek table.
  Words expected;
  for (const std::string part : {"00", "01", "02", "03", "07", "08", "09", "10", "11", "14"})
    expected.push_back("pack.parts/0000" + part);
  EXPECT_EQ(listed.lines("recall: "), expected);
  ok("rm pack.parts/00000[456] pack.parts/00001[23]");
  EXPECT_EQ(ok("aes_cluster list --input pack.parts --files-from list >&2").lines("recall: "), expected);
  ok(decrypt + "pack.parts --unpack --files-from list && cmp tree/d back/d");
  EXPECT_EQ(files("back"), Names{"d"});
  lists(4, "rm -r back && echo b >list && " + decrypt + "pack.parts --unpack --files-from list",
        {"000004", "recall"});
}

TEST_F(CompressedDamage, ListLeadsToTheLastPartOfAPackThatIsAllOnTape) {
  seal_pack();
  ok("mkdir tape && mv pack.parts tape && mkdir pack.parts && echo d >list");
  const std::string round =
      "aes_cluster list --input pack.parts --files-from list | sed -n 's/^recall: //p' | "
      "while read -r file; do cp tape/$file $file; done";
  for (const char* gained : {"000000", ".aes_cluster.last", "000014", "000003", "000011"}) {
    EXPECT_FALSE(exists(std::string("pack.parts/") + gained)) << gained;
    run(round);
    EXPECT_TRUE(exists(std::string("pack.parts/") + gained)) << gained;
  }
  ok(decrypt + "pack.parts --unpack --files-from list && cmp tree/d back/d && test ! -e pack.parts/000005");
}

TEST_F(CompressedDamage, VerifyNamesThePacksFilesInTheLostFrame) {
  seal_pack();
  flip_bit("pack.parts/000006", 99);
  for (const std::string against : {"", " --against tree"}) {
    const Outcome outcome = lists(4, verify + "pack.parts" + against);
    EXPECT_EQ(outcome.lines("damaged part: "), Words{"pack.parts/000006"}) << against;
    EXPECT_EQ(outcome.lines("damaged file: "), (Words{"b", "c"})) << against;
  }
  lists(4, decrypt + "pack.parts --unpack", {"2 failures"});
  EXPECT_EQ(files("back"), (Names{"a", "d", "e", "small"}));
  lists(4, "rm -r back* && " + salvage + "pack.parts --unpack", {"2 failures"});
  EXPECT_EQ(files("back"), (Names{"a", "b.salvaged", "c.salvaged", "d", "e", "small"}));
  ok("for name in a d e small; do cmp tree/$name back/$name || exit; done");
  ok("cmp -n 1000000 tree/b back/b.salvaged && cmp -i 2200000 tree/c back/c.salvaged");
}

TEST_F(CompressedDamage, APackThatHasLostItsFirstFrameIsSalvagedByItsTarHeaders) {
  seal_pack();
  flip_bit("pack.parts/000001", 99);
  lists(4, salvage + "pack.parts --unpack");
  ok("for name in c d e small; do cmp tree/$name back/$name* || exit; done");
}

TEST_F(CompressedDamage, APackThatHasLostItsLastPartsKeepsTheFilesBeforeThem) {
  seal_pack();
  ok("rm pack.parts/00001[0-9]");
  fails(4, decrypt + "pack.parts --unpack", {"seek table", "--salvage"});
  lists(4, salvage + "pack.parts --unpack");
  EXPECT_EQ(files("back"), (Names{"a", "b", "c.salvaged"}));
  ok("cmp tree/a back/a && cmp tree/b back/b && cmp -n 2000000 tree/c back/c.salvaged");
}

TEST_F(CompressedDamage, InspectGivesNoSizeAsCertainForDataThatIsCut) {
  seal_file(split);
  ok("rm data.enc.parts/00001[0-9]");
  const Outcome outcome = run("aes_cluster inspect --input data.enc.parts");
  EXPECT_EQ(outcome.out.find("MiB of plaintext\n"), std::string::npos) << outcome.transcript();
}

// The empty slab that ends such data shares its chunk with the seek table, so both are lost at once.
TEST_F(CompressedDamage, ToTheEndOfWholeSlabsFailsVerify) {
  make_text("tree/data", slab_size);
  ok(compress + "--input tree");
  flip_last_bit("tree.enc/data.enc");
  lists(4, decrypt + "tree.enc", {"seek table"});
  lists(4, verify + "tree.enc", {"seek table"});
  lists(4, verify + "tree.enc/data.enc");
  ok(salvage + "tree.enc && diff -r tree back && rm -r back");

  const auto tar_size = [&] {
    return static_cast<std::uint64_t>(ok(compress + "--input tree --pack --force --json").number("bytes"));
  };
  ok("truncate -s -" + to_string(tar_size() - slab_size) + " tree/data");
  ASSERT_EQ(tar_size(), slab_size);
  flip_last_bit("tree.tar.enc");
  lists(4, verify + "tree.tar.enc --against tree", {"seek table"});
  ok(salvage + "tree.tar.enc --unpack && diff -r tree back");
}

TEST_F(CompressedDamage, CostsATreeOnlyTheFramesOfItsFiles) {
  const std::string large = make_file("tree/large", slab_size + 9);
  make_text("tree/small", 100'000);
  make_text("tree/sound", 100'000);
  ok(compress + "--input tree");
  flip_bit("tree.enc/large.enc", chunk_offset(shared_chunk + 1));
  flip_bit("tree.enc/small.enc", chunk_offset(1));
  EXPECT_EQ(lists(4, verify + "tree.enc").lines("damaged: "),
            (Words{bytes_of(1) + " tree.enc/large.enc", "0:100000 tree.enc/small.enc"}));
  lists(4, decrypt + "tree.enc", {"2 failures"});
  EXPECT_EQ(files("back"), Names{"sound"});
  for (const std::string more : {"true", "rm tree.enc/aes_cluster.manifest"}) {
    lists(4, more + " && rm -r back* && " + salvage + "tree.enc");
    EXPECT_EQ(files("back"), (Names{"large.salvaged", "small.salvaged", "sound"}));
    EXPECT_TRUE(read("back/large.salvaged") == without(large, 1));
    ok("cmp tree/sound back/sound");
  }
}

TEST_F(CompressedDamage, ToTheSeekTableOfATreesFileCostsNoData) {
  seal_file();
  ok("mkdir tree && mv data tree && " + compress + "--input tree");
  const std::string unreadable =
      with_fault("call=read file=/data.enc errno=5 covering=" + to_string(size_of("tree.enc/data.enc") - 1));
  flip_last_bit("tree.enc/data.enc");
  lists(4, verify + "tree.enc", {"seek table"});
  for (const std::string& fault : {std::string(), unreadable})
    ok(fault + salvage + "tree.enc && diff -r tree back && rm -r back");
  ok("rm tree.enc/aes_cluster.manifest");
  for (const std::string& fault : {std::string(), unreadable}) {
    lists(4, fault + salvage + "tree.enc", {"are taken as they are", "1 failure"});
    ok("diff -r tree back && rm -r back*");
  }
}

TEST_F(CompressedDamage, ATreesFileThatIsCutNeverGetsItsName) {
  const std::string plain = make_file("tree/data", 2 * slab_size + 9);
  ok(compress + "--input tree && truncate -s " + to_string(chunk_offset(slab_chunks)) + " tree.enc/data.enc");
  for (const std::string more : {"true", "rm tree.enc/aes_cluster.manifest"}) {
    lists(4, more + " && rm -rf back* && " + salvage + "tree.enc");
    EXPECT_EQ(files("back"), Names{"data.salvaged"});
    EXPECT_TRUE(read("back/data.salvaged").starts_with(plain.substr(0, slab_size)));
  }
}

TEST_F(CompressedDamage, AnUnreadableSectorCostsASalvageOneFrame) {
  const std::string plain = seal_file();
  const auto bad_byte = [](std::uint64_t offset) {
    return with_fault("call=read file=data.enc errno=5 covering=" + to_string(offset));
  };
  const std::string fault = bad_byte(chunk_offset(slab_chunks + 9) + chunk_size / 2);
  fails(1, fault + decrypt + "data.enc", {"Input/output error"});
  for (const std::string& mode : {std::string(), direct_modes, in_place_mode})
    EXPECT_TRUE(check_salvage(fault + salvage + "data.enc" + mode, plain, 2).says("Input/output error"));
  ok(bad_byte(size_of("data.enc") - 1) + salvage + "data.enc && cmp data back");
}

TEST_F(CompressedDamage, IsRefusedByRekey) {
  seal_file();
  flip_bit("data.enc", chunk_offset(9));
  ok("aes_cluster keygen --output new");
  refused(4, "aes_cluster rekey --input data.enc --output out --new-key-file new", {"damaged"});
}

}  // namespace
}  // namespace aes_cluster::test
