#include <numeric>

#include "harness/oracles.hpp"
#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

double sum(const std::vector<double>& values) { return std::accumulate(values.begin(), values.end(), 0.0); }

class Timings : public TeamTranscript {
 protected:
  Timings() {
    make_key();
    make_file("data", 6 * mib);
  }
  const std::string job = "--input data --timings log.h5 --fragment-size 256K";
  const std::size_t ranks = static_cast<std::size_t>(GetParam().ranks);
};
INSTANTIATE_TEST_SUITE_P(, Timings, testing::ValuesIn(each_transport()), testing::PrintToStringParamName());

TEST_P(Timings, HoldEachRanksPhases) {
  ok(team(job));
  TimingLog log(path("log.h5"));
  const double wall = log.attributes["wall_seconds"];
  EXPECT_GE(log.attributes["schema_version"], 1);
  EXPECT_EQ(log.attributes["ranks"], ranks);
  EXPECT_EQ(log.attributes["bytes"], 6 * mib);
  EXPECT_EQ(sum(log.rank_bytes), 6 * mib);
  for (const auto& [name, seconds] : log.phases) {
    ASSERT_EQ(seconds.size(), ranks) << name;
    EXPECT_GE(std::ranges::min(seconds), 0) << name;
    EXPECT_LE(std::ranges::max(seconds), wall) << name;
  }

  const bool scatter = GetParam().io == "scatter";
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    SCOPED_TRACE(rank);
    EXPECT_GT(log.phases["cipher"][rank], 0);
    for (const char* name : {"read", "write"})
      EXPECT_EQ(log.phases[name][rank] > 0, rank == 0 || !scatter) << name;
    for (const char* name : {"scatter", "gather"}) EXPECT_EQ(log.phases[name][rank] > 0, scatter) << name;
    for (const char* name : {"h2d", "d2h", "compress", "expand"})
      EXPECT_EQ(log.phases[name][rank], 0) << name;
  }
  EXPECT_GT(log.phases["sync"][0], 0);

  EXPECT_EQ(std::set(log.event_ranks.begin(), log.event_ranks.end()).size(), ranks);
  for (std::size_t event = 0; event < log.event_starts.size(); ++event) {
    EXPECT_GE(log.event_starts[event], 0);
    EXPECT_LE(log.event_starts[event], log.event_ends[event]);
    EXPECT_LE(log.event_ends[event], wall + 0.01);
  }
}

TEST_P(Timings, AddUpWithoutOverlap) {
  // Slow writes would overlap everything else, were they allowed to.
  ok(with_fault("call=write file=data.enc delay=10") + team(job + " --no-overlap"));
  TimingLog log(path("log.h5"));
  EXPECT_GE(sum(log.phases["write"]), 24 * 0.010);
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    double total = 0;
    for (const auto& [name, seconds] : log.phases) total += seconds[rank];
    EXPECT_LE(total, log.attributes["wall_seconds"] + 1e-6) << "rank " << rank;
  }
}

TEST_P(Timings, HoldCompressingAndExpanding) {
  ok("seq 1000000 >text");
  ok(team("--input text --compress --timings in.h5"));
  TimingLog in(path("in.h5"));
  EXPECT_GT(sum(in.phases["compress"]), 0);
  EXPECT_EQ(sum(in.phases["expand"]), 0);

  ok(team("decrypt --input text.enc --output back --timings out.h5"));
  TimingLog out(path("out.h5"));
  EXPECT_EQ(sum(out.phases["compress"]), 0);
  EXPECT_GT(sum(out.phases["expand"]), 0);
}

TEST_P(Timings, NameAThreadForEachEventThatDoesOneThingAtATime) {
  ok(with_fault("call=write file=data.enc delay=2") + team(job + " --threads 3"));
  const TimingLog log(path("log.h5"));
  EXPECT_GE(std::ranges::min(log.event_threads), 0);
  EXPECT_GE(std::set(log.event_threads.begin(), log.event_threads.end()).size(), 3);
  EXPECT_EQ(std::ranges::max(log.event_streams), -1);
  for (std::size_t a = 0; a < log.event_starts.size(); ++a) {
    for (std::size_t b = 0; b < log.event_starts.size(); ++b) {
      if (log.event_ranks[a] != log.event_ranks[b] || log.event_threads[a] != log.event_threads[b]) continue;
      ASSERT_FALSE(log.event_starts[a] < log.event_starts[b] && log.event_starts[b] < log.event_ends[a] &&
                   log.event_ends[a] < log.event_ends[b]);
    }
  }
}

using TimingFiles = Transcript;

TEST_F(TimingFiles, SayWhereTheyCameFrom) {
  make_key();
  make_file("it's data", 1000);
  write("run.yaml", "context: a secret\nthreads: 2\n");
  const double before = std::stod(ok("date +%s.%N").out);
  ok(R"(SLURM_JOB_ID=77 aes_cluster --input "it's data" --output - --key-file key --config run.yaml --timings log.h5 >out)");
  TimingLog log(path("log.h5"));
  EXPECT_EQ(
      log.texts["command_line"],
      R"(aes_cluster encrypt --context HIDDEN --input 'it'\''s data' --key-file HIDDEN --output - --threads 2 --timings log.h5)");
  EXPECT_EQ(read("log.h5").find("a secret"), std::string::npos);
  EXPECT_EQ(log.texts["slurm_job_id"], "77");
  EXPECT_EQ(log.texts["output_file_system"], "pipe");
  EXPECT_EQ(log.texts["input_file_system"] + "\n",
            ok("df --output=fstype,target . | awk 'END { print $1, \"on\", $2 }'").out);
  const double started = std::stod(ok("date +%s.%N --date " + log.texts["start_time"]).out);
  EXPECT_GE(started, before - 0.001);
  EXPECT_LE(started + log.attributes["wall_seconds"], std::stod(ok("date +%s.%N").out));
}

TEST_F(TimingFiles, OfOneRankKeepTheTransportThatWasAskedFor) {
  make_key();
  make_file("data", 1000);
  ok("aes_cluster --input data --io mpiio --timings log.h5");
  TimingLog log(path("log.h5"));
  EXPECT_EQ(log.texts["io"], "posix");
  EXPECT_EQ(log.texts["io_asked"], "mpiio");
}

TEST_F(TimingFiles, EachLaunchedJobWritesANewOneUnlessTold) {
  make_key();
  make_file("data", 1000);
  const std::string job = mpirun(2) + "aes_cluster --input data --force --json";
  const std::string first = ok(job).text("timings");
  const std::string second = ok(job).text("timings");
  EXPECT_NE(first, second);
  EXPECT_EQ(TimingLog(path(second)).attributes["ranks"], 2);
  ok(job + " --no-timings");
  EXPECT_EQ(files_starting("aes_cluster-").size(), 2);
}

TEST_F(TimingFiles, HoldNoKey) {
  ok("aes_cluster keygen --output key");
  make_file("data", 1000);
  const Outcome job = ok("aes_cluster --input data --key-file key --timings log.h5 --json");
  const std::string key = read("key").substr(0, 32);
  EXPECT_EQ((read("log.h5") + to_hex(read("log.h5")) + job.out + job.err).find(key), std::string::npos);
}

}  // namespace
}  // namespace aes_cluster::test
