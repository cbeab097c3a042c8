// A sector that the storage cannot read costs a salvage only its own chunk.

#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

class Unreadable : public Transcript {
 protected:
  Unreadable() { make_key(); }

  // The prefix of a command for which one byte of each file with `name` in its path cannot be read.
  static std::string bad_byte(const std::string& name, std::uint64_t offset, int cause = EIO) {
    return with_fault("call=read file=" + name + " covering=" + to_string(offset) +
                      " errno=" + to_string(cause));
  }
  static std::string without_chunk(std::string plain, std::uint64_t chunk) {
    return plain.replace(chunk * chunk_size, chunk_size, chunk_size, '\0');
  }

  // In the middle of a chunk, so that no other shares its page.
  static constexpr std::uint64_t middle = chunk_size / 2;
  const std::string salvage = "aes_cluster decrypt --salvage --output back --input ";
};

TEST_F(Unreadable, SectorCostsAFileOneChunkOnEveryPath) {
  const std::string plain = make_file("data", 40 * chunk_size + 9);
  ok("aes_cluster --input data");
  const std::string fault = bad_byte("data.enc", chunk_offset(21) + middle);
  refused(1, fault + "aes_cluster decrypt --output back --input data.enc",
          {"Input/output error", "decrypt --salvage"});
  const std::string job = "decrypt --salvage --output back --input data.enc --fragment-size 128K";
  for (const std::string& command :
       {"aes_cluster " + job, "aes_cluster " + job + direct_modes, "aes_cluster " + job + in_place_mode,
        Team{2, "posix"}.command(job), Team{2, "mpiio"}.command(job), Team{2, "scatter"}.command(job)}) {
    const Outcome outcome =
        lists(4, fault + command, {"Input/output error; that costs 1 chunk", "back.salvaged"});
    EXPECT_EQ(outcome.lines("damaged: "), Words{"344064:16384"}) << command;
    EXPECT_TRUE(read("back.salvaged") == without_chunk(plain, 21)) << command;
    ok("rm back.salvaged");
  }
  lists(4, bad_byte("data.enc", chunk_offset(21) + middle, ENODATA) + salvage + "data.enc",
        {"1 of 41 chunks"});
}

TEST_F(Unreadable, HeadOfAnyPartCostsOneChunk) {
  const std::string plain = make_file("data", 5 * chunk_size + 9);
  ok("aes_cluster --input data --split " + to_string(chunk_offset(3)));
  // With two parts, only a trial of their chunks shows how they were cut.
  const Outcome later = lists(4, bad_byte("000001", 0) + salvage + "data.enc.parts");
  EXPECT_EQ(later.lines("damaged part: "), Words{"data.enc.parts/000001"});
  EXPECT_TRUE(read("back.salvaged") == without_chunk(plain, 3));

  const Outcome first =
      ok(bad_byte("000000", 0) + "aes_cluster decrypt --input data.enc.parts --output back");
  EXPECT_TRUE(first.says("its header cannot be read"));
  ok("cmp data back");
}

TEST_F(Unreadable, SectorCostsATreeOneChunkAndAHeaderNothing) {
  const std::string small = make_file("data/small", 3 * chunk_size + 9);
  const std::string large = make_file("data/large", 2 * mib);
  ok("aes_cluster --input data");
  lists(4, bad_byte(".enc$", chunk_offset(1) + middle) + salvage + "data.enc", {"2 failures"});
  EXPECT_TRUE(read("back/small.salvaged") == without_chunk(small, 1));
  EXPECT_TRUE(read("back/large.salvaged") == without_chunk(large, 1));

  ok("rm -r back*");
  ok(bad_byte("small.enc", 0) + salvage + "data.enc && diff -r data back && rm -r back");
  lists(4, bad_byte("manifest", 0) + salvage + "data.enc", {"are taken as they are"});
  ok("diff -r data back");
}

TEST_F(Unreadable, IndexCostsAPackNoFile) {
  make_file("data/a", 100);
  const std::string large = make_file("data/b", 2 * mib);
  ok("aes_cluster --input data --pack");
  ok(bad_byte("data.tar.enc", chunk_offset(0) + middle) + salvage + "data.tar.enc --unpack");
  ok("diff -r data back && rm -r back");

  const Outcome job =
      lists(4, bad_byte("data.tar.enc", chunk_offset(50) + middle) + salvage + "data.tar.enc --unpack");
  EXPECT_EQ(job.lines("damaged file: "), Words{"b"});
  const std::uint64_t start = std::stoull(job.lines("damaged: ").at(0));
  EXPECT_TRUE(read("back/b.salvaged") == std::string(large).replace(start, chunk_size, chunk_size, '\0'));
  ok("cmp data/a back/a");
}

}  // namespace
}  // namespace aes_cluster::test
