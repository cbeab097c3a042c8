// Reading and writing around the page cache. Faults, Resume, KillsAtEachCall and FileSystems run with it too.

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <csignal>

#include "harness/destination.hpp"

namespace aes_cluster::test {
namespace {

using DirectIo = Destination;

TEST_F(DirectIo, WritesEveryKindOfOutput) {
  seal_inputs();
  for (JobKind kind : each_job()) {
    kind.command.replace(kind.command.find("64K"), 3, "272K");
    for (const int ranks : {1, 3}) {
      // mpirun would have to pass the pipe on.
      if (ranks > 1 && !kind.resumable) continue;
      SCOPED_TRACE(kind.name + " on " + to_string(ranks));
      ok(mpirun(ranks) + kind.command + direct_modes);
      kind.check += kind.check.starts_with("aes_cluster") ? " --read-mode direct" : "";
      check_output(kind);
    }
  }
}

TEST_F(DirectIo, ResumesEveryKindOfOutput) {
  seal_inputs();
  for (const JobKind& kind : each_job()) {
    if (!kind.resumable) continue;
    SCOPED_TRACE(kind.name);
    fails(75, signalled_midway(SIGUSR1) + kind.command + direct_modes);
    EXPECT_GT(ok(kind.command + direct_modes + " --resume --json").number("resumed_bytes"), 0);
    check_output(kind);
  }
}

TEST_F(DirectIo, EqualsOpensslAtRaggedSizes) {
  const std::string iv = "000102030405060708090a0bffff0001";
  for (const std::uint64_t size : {0UL, 1UL, 4095UL, 4096UL, 65535UL, 65536UL, 65537UL, 1000003UL}) {
    make_file("data", size);
    for (const auto& [cipher, options] :
         {std::pair<std::string, std::string>{"ctr", " --iv " + iv}, {"ecb", ""}}) {
      ok("aes_cluster --input data --force --format raw --key-file key --fragment-size 100003 --cipher aes-" +
         cipher + options + direct_modes);
      ok("openssl enc -aes-256-" + cipher + " -K " + key_hex() + (options.empty() ? "" : " -iv " + iv) +
         " -in data | cmp - data.enc");
    }
  }
}

TEST_F(DirectIo, SalvagesDamageAndMissingParts) {
  std::string expected = read("data");
  ok("aes_cluster --input data --split 512K && rm data.enc.parts/000001");
  flip_bit("data.enc.parts/000000", chunk_offset(3));
  expected.replace(3 * chunk_size, chunk_size, chunk_size, '\0');
  lists(4, "aes_cluster decrypt --input data.enc.parts --output back --salvage" + direct_modes);
  const std::uint64_t part = read("data.enc.parts/000002").size() / sealed_chunk_size * chunk_size;
  expected.replace(part, part, part, '\0');
  EXPECT_TRUE(read("back.salvaged") == expected);
}

TEST_F(DirectIo, PartsMayOutnumberTheOpenFileLimit) {
  make_file("data", 300 * chunk_size);
  ok("ulimit -n 128 && aes_cluster --input data --split 17K" + direct_modes);
  ok("ulimit -n 128 && aes_cluster verify --input data.enc.parts --against data --read-mode direct");
  EXPECT_GE(files("data.enc.parts").size(), 300);
}

// Misplaced buffers would go through a copy, a mebibyte at a time.
TEST_F(DirectIo, MovesWholeFragmentsWithoutACopy) {
  const std::string plain = make_file("data", 12 * mib);
  const std::string options = " --force --fragment-size 2M" + direct_modes;
  const auto check = [&](const std::string& calls, const std::string& arguments) {
    ok("rm -f ../tally && " + with_fault(calls + " tally=../tally") + "aes_cluster " + arguments + options);
    EXPECT_GE(std::stoul(ok("awk '$1 > 1500000' ../tally | wc -l").out), 5) << calls << ": " << arguments;
  };
  check("call=read file=/data$", "--input data");
  check("call=write file=partial", "--input data");
  check("call=write file=partial", "--input data --output out --split 4M");
  check("call=read file=out.parts/", "decrypt --input out.parts --output back");
  check("call=read file=data.enc$", "decrypt --input data.enc --output back");
  check("call=write file=partial", "decrypt --input data.enc --output back --range 5001:12000000");
  EXPECT_TRUE(read("back") == plain.substr(5001, 12000000));
}

TEST_F(DirectIo, GivesWayWhereTheFileSystemRefusesIt) {
  for (const std::string refusal : {"no-direct-open", "no-direct-io"}) {
    stand_in(refusal);
    for (const JobKind& kind : each_encrypting_job()) {
      SCOPED_TRACE(refusal + " " + kind.name);
      ok(kind.command + direct_modes);
      ok(kind.check + " --read-mode direct");
      check_output(kind);
    }
  }
}

// What `auto` does with a large file on a local disk.
class LargeOnDisk : public Transcript {
 protected:
  void SetUp() override {
    struct statfs status {};
    ASSERT_EQ(statfs(path(".").c_str(), &status), 0);
    if (status.f_type != EXT4_SUPER_MAGIC && status.f_type != XFS_SUPER_MAGIC)
      GTEST_SKIP() << "the temporary folder is not on ext4 or XFS";
    make_key();
    ok("openssl rand -out data 270000001 && sync data");
  }

  void uncache(const std::string& name) { ok("dd if=" + name + " iflag=nocache count=0"); }

  // The share of a file's pages that are in the page cache.
  [[nodiscard]] double cached(const std::string& name) const {
    const std::size_t size = std::filesystem::file_size(path(name));
    const int file = open(path(name).c_str(), O_RDONLY | O_CLOEXEC);
    void* const mapping = mmap(nullptr, size, PROT_READ, MAP_SHARED, file, 0);
    std::vector<unsigned char> pages((size - 1) / static_cast<std::size_t>(getpagesize()) + 1);
    EXPECT_EQ(mincore(mapping, size, pages.data()), 0);
    munmap(mapping, size);
    close(file);
    const auto count = std::ranges::count_if(pages, [](unsigned char page) { return (page & 1) != 0; });
    return static_cast<double>(count) / static_cast<double>(pages.size());
  }

  Outcome job(const std::string& arguments) {
    return ok("aes_cluster " + arguments + " --backend cpu --json");
  }
};

TEST_F(LargeOnDisk, AColdJobLeavesThePageCacheAlone) {
  uncache("data");
  EXPECT_GE(job("--input data").number("threads"), 8);
  job("--input data --split 128M");
  job("verify --input data.enc.parts --against data");
  job("decrypt --input data.enc --output back");
  ok("mkdir tree && mv back tree");
  job("--input tree");
  for (const char* name : {"data", "data.enc", "data.enc.parts/000001", "tree/back", "tree.enc/back.enc"})
    EXPECT_LT(cached(name), 0.05) << name;
  job("verify --input tree.enc --against tree");
  ok("cmp data tree/back");
}

TEST_F(LargeOnDisk, ACachedJobWithoutASyncKeepsToThePageCache) {
  ok("cat data >/dev/null");
  EXPECT_LT(job("--input data --no-sync").number("fragment_size"), 4 * mib);
  EXPECT_GT(cached("data.enc"), 0.1);
}

TEST_F(LargeOnDisk, SmallFragmentsKeepToThePageCache) {
  uncache("data");
  job("--input data --fragment-size 64K");
  for (const char* name : {"data", "data.enc"}) EXPECT_GT(cached(name), 0.1) << name;
}

TEST_F(LargeOnDisk, ManyThreadsStayUnder512MiB) {
  ok("truncate -s 1G data");
  check_memory("aes_cluster --input data --backend cpu --threads 64");
  check_memory(
      "aes_cluster verify --input data.enc --against data --backend cpu --threads 64 --read-mode direct");
}

TEST_F(LargeOnDisk, ACachedInputIsReadInPlaceAndStaysUnder512MiB) {
  ok("truncate -s 1500M data && cat data >/dev/null");
  const std::string options = " --backend cpu --no-sync --force --threads ";
  check_memory("aes_cluster --input data --split 20M" + options + "64");
  check_memory("aes_cluster --input data" + options + "1");
  for (const std::string threads : {"1", "16", "64"})
    check_memory("aes_cluster verify --input data.enc --backend cpu --threads " + threads);
  // A populated range is whole pages, and what pread takes of a sealed file is not.
  ok(with_fault("call=read file=data.enc$ tally=../tally") +
     "aes_cluster verify --input data.enc --backend cpu --fragment-size 1M");
  EXPECT_GT(std::stoul(ok("awk '$1 % 4096 == 0 { sum += $1 } END { print int(sum / 2^20) }' ../tally").out),
            1400);
}

TEST_F(LargeOnDisk, ThePlainModesCanBeChosen) {
  uncache("data");
  job("--input data --read-mode pread --write-mode pwrite");
  for (const char* name : {"data", "data.enc"}) EXPECT_GT(cached(name), 0.1) << name;
}

}  // namespace
}  // namespace aes_cluster::test
