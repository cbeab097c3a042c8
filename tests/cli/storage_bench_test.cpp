// bench --only storage.

#include <csignal>

#include "harness/oracles.hpp"
#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

using StorageBench = Transcript;
const std::string bench = "aes_cluster bench --only storage --threads 2 ";

TEST_F(StorageBench, EveryRankCopiesItsShareOnceForEachRun) {
  const std::uint64_t size = 3 * mib + 5;
  const Outcome outcome = ok(with_fault("call=write file=aes_cluster-bench places=../writes") + mpirun(3) +
                             bench + "--repeats 2 --json --size " + to_string(size));
  EXPECT_EQ(outcome.number("ranks"), 3);
  EXPECT_EQ(outcome.text("results/0/name"), "ceiling");
  EXPECT_EQ(outcome.number("results/0/bytes"), size);
  EXPECT_GT(outcome.number("results/0/seconds/1"), 0);
  EXPECT_EQ(outcome.text("results/1/variant"), "buffered, 3 ranks of 2 threads");
  // The first copy goes by pwrite. Its name ends in -1.
  EXPECT_EQ(
      ok("awk '/-1$/ { ranks[$1]; bytes += $3 } END { for (r in ranks) n++; print n, bytes }' ../writes").out,
      "3 " + to_string(size) + "\n");
  EXPECT_EQ(files(), Names{});
}

TEST_F(StorageBench, ItsTimeIncludesTheSlowestRanksSync) {
  const Outcome outcome = ok(with_fault("call=sync file=aes_cluster-bench rank=1 delay=300") + mpirun(2) +
                             bench + "--size 1M --repeats 1 --json");
  EXPECT_GE(outcome.number("results/0/seconds/0"), 0.3);
}

TEST_F(StorageBench, TakesThePlaceOfTheCachesRatesOnSeveralRanks) {
  const std::string usual =
      "aes_cluster bench --size 1M --repeats 1 | awk '{ print $1 }' | grep -x 'files\\|storage' | sort -u";
  environment["CUDA_VISIBLE_DEVICES"] = "";
  EXPECT_EQ(ok(usual).out, "files\n");
  EXPECT_EQ(ok(mpirun(2) + usual).out, "storage\n");
}

TEST_F(StorageBench, LeavesNothingAfterAFailureOrASignal) {
  const std::string job = mpirun(2) + bench + "--size 8M";
  refused(1, with_fault("call=write file=aes_cluster-bench rank=1 after=5000000 errno=28") + job,
          {"No space"});
  refused(
      75,
      with_fault("call=write file=aes_cluster-bench rank=1 after=5000000 signal=" + to_string(SIGUSR1)) + job,
      {"stopped"});
  refused(2, bench + "--size 1000T", {"lower --size"});
  refused(1, bench + "--directory absent", {"absent"});
}

}  // namespace
}  // namespace aes_cluster::test
