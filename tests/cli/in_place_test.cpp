// Reading an input where it lies in the page cache. Faults, Resume and FileSystems run with it too.

#include <csignal>

#include "harness/destination.hpp"

namespace aes_cluster::test {
namespace {

using InPlace = Destination;

TEST_F(InPlace, ReadsEveryKindOfInput) {
  seal_inputs();
  for (JobKind kind : each_job()) {
    for (const int ranks : {1, 3}) {
      // mpirun would have to pass the pipe on.
      if (ranks > 1 && !kind.resumable) continue;
      SCOPED_TRACE(kind.name + " on " + to_string(ranks));
      ok(mpirun(ranks) + kind.command + in_place_mode);
      if (kind.check.starts_with("aes_cluster")) ok(kind.check + in_place_mode);
      check_output(kind);
    }
  }
}

TEST_F(InPlace, ResumesEveryKindOfOutputAfterAStopOrAKill) {
  seal_inputs();
  for (const JobKind& kind : each_job()) {
    if (!kind.resumable) continue;
    SCOPED_TRACE(kind.name);
    fails(75, signalled_midway(SIGUSR1) + kind.command + in_place_mode);
    EXPECT_EQ(run(signalled_midway(SIGKILL) + kind.command + in_place_mode + " --resume").status,
              128 + SIGKILL);
    EXPECT_GT(ok(kind.command + in_place_mode + " --resume --json").number("resumed_bytes"), 0);
    check_output(kind);
  }
}

TEST_F(InPlace, EqualsOpensslAtRaggedSizes) {
  const std::string iv = "000102030405060708090a0bffff0001";
  for (const std::uint64_t size : {0UL, 1UL, 4096UL, 65537UL, 1000003UL}) {
    make_file("data", size);
    for (const auto& [cipher, options] :
         {std::pair<std::string, std::string>{"ctr", " --iv " + iv}, {"ecb", ""}}) {
      ok("aes_cluster --input data --force --format raw --key-file key --fragment-size 100003 --cipher aes-" +
         cipher + options + in_place_mode);
      ok("openssl enc -aes-256-" + cipher + " -K " + key_hex() + (options.empty() ? "" : " -iv " + iv) +
         " -in data | cmp - data.enc");
    }
  }
}

TEST_F(InPlace, FindsAndSalvagesDamageAndMissingOrShortParts) {
  ok("aes_cluster --input data --split 512K && rm data.enc.parts/000001 && truncate -s 100000 "
     "data.enc.parts/000002");
  flip_bit("data.enc.parts/000000", chunk_offset(3));
  const std::string job = " --input data.enc.parts --fragment-size 64K";
  const Words damage = lists(4, "aes_cluster decrypt --salvage --output plain" + job).lines("damaged: ");
  ASSERT_FALSE(damage.empty());
  EXPECT_EQ(lists(4, "aes_cluster verify" + job + in_place_mode).lines("damaged: "), damage);
  lists(4, "aes_cluster decrypt --salvage --output mapped" + job + in_place_mode);
  ok("cmp plain.salvaged mapped.salvaged");
}

// The shim holds the job once the pages are mapped, so the cipher meets a real SIGBUS.
TEST_F(InPlace, AFileThatIsCutUnderTheCipherIsNamedAsChanged) {
  for (const std::string job :
       {"--input data", "decrypt --input data.enc --output back", "verify --input data.enc"}) {
    SCOPED_TRACE(job);
    make_file("data", 2 * mib);
    ok("rm -f data.enc && aes_cluster --input data --output sealed");
    const bool encrypts = job.starts_with("--");
    ok(encrypts ? "rm sealed" : "mv sealed data.enc");
    const std::string input = encrypts ? "data" : "data.enc";
    const Names before = files();
    Process running = start(with_fault("call=read file=/" + input + "$ after=300000 hold=../held") +
                            "aes_cluster " + job + " --fragment-size 64K --threads 1" + in_place_mode);
    wait_until_held(running);
    ok("truncate -s 4096 " + input);
    check_failure(release(running), 4, {input + ": ", "changed"});
    EXPECT_EQ(files(), before);
  }
}

// The ranks then map the output, to make its pages.
TEST_F(InPlace, MpiIoFillsALargeFileOnTmpfsOrSaysThatItIsFull) {
  const std::optional<std::string> why_not = mount_there("mount -t tmpfs -o size=300m disk there");
  SKIP_UNLESS(!why_not, *why_not);
  ok("truncate -s 270000001 data");
  const std::string job = Team{4, "mpiio"}.command("--input data --backend cpu");
  ok(job + " --output there/out && aes_cluster verify --input there/out --against data");
  fails(1, job + " --output there/more", {"there/more", "No space left"});
  EXPECT_EQ(files("there"), Names{"out"});
}

TEST_F(InPlace, TheSummaryCountsTheBytesOfEachBackend) {
  const Outcome outcome = ok(mpirun(2) + "aes_cluster --input tree --json --backend cpu" + in_place_mode);
  EXPECT_EQ(outcome.text("read_mode"), "mapped");
  EXPECT_EQ(outcome.number("cpu_bytes"), outcome.number("bytes"));
  EXPECT_EQ(outcome.number("gpu_bytes"), 0);
}

}  // namespace
}  // namespace aes_cluster::test
