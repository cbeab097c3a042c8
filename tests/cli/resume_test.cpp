#include <random>
#include <sstream>

#include "harness/stopping.hpp"

namespace aes_cluster::test {
namespace {

// The parameter stops the job, and the next transport finishes it.
class Resume : public Stopping, public testing::WithParamInterface<Team> {
 protected:
  static std::string first(const std::string& arguments) { return GetParam().command(arguments); }
  static std::string second(const std::string& arguments) {
    const std::map<std::string, Team> next{
        {"posix", {4 - GetParam().ranks, "mpiio"}}, {"mpiio", {2, "scatter"}}, {"scatter", {1, "posix"}}};
    return next.at(GetParam().io).command(arguments + " --fragment-size 80K");
  }
};
INSTANTIATE_TEST_SUITE_P(, Resume, testing::ValuesIn(each_data_path()), testing::PrintToStringParamName());

TEST_P(Resume, Encryption) {
  stop(first("--input data"), SIGTERM);
  EXPECT_FALSE(exists("data.enc"));
  EXPECT_GT(resume(second("--input data")), 0);
  check_decrypts("data.enc", "data");
  EXPECT_EQ(files(), (Names{"data", "data.enc", "key"}));
}

TEST_P(Resume, Decryption) {
  ok("aes_cluster --input data");
  stop(first("decrypt --input data.enc --output back"), SIGINT);
  EXPECT_GT(resume(second("decrypt --input data.enc --output back")), 0);
  ok("cmp data back");
  EXPECT_EQ(files_starting("back"), Names{"back"});
}

TEST_P(Resume, Split) {
  stop(first("--input data --split 700K"));
  EXPECT_GT(resume(second("--input data --split 700K")), 0);
  check_decrypts("data.enc.parts", "data");
  EXPECT_EQ(files(), (Names{"data", "data.enc.parts", "key"}));
}

TEST_P(Resume, RawStoppedTwice) {
  const std::string iv = "0000000000000000ffffffffffff0000";
  const std::string job = "--input data --format raw --key-file key --iv " + iv;
  stop(first(job));
  stop(first(job + " --resume"));
  EXPECT_GT(resume(second(job)), 0);
  ok("openssl enc -aes-256-ctr -K " + key_hex() + " -iv " + iv + " -in data | cmp - data.enc");
}

TEST_P(Resume, AfterKill) {
  kill_after_checkpoint(first("--input data"));
  EXPECT_GT(resume(second("--input data")), 0);
  check_decrypts("data.enc", "data");
  EXPECT_EQ(files(), (Names{"data", "data.enc", "key"}));
}

TEST_P(Resume, AfterASignalToTheLastRankAlone) {
  Process job = start(with_fault("call=write file=partial delay=20 tally=../slow") +
                      first("--input data --fragment-size 32K"));
  job.wait_until([&] { return total_of(aside("slow")) > 200000; });
  kill(job.ranks().back(), SIGUSR1);
  check_failure(job.wait(10), 75, {"--resume"});
  EXPECT_GT(resume(second("--input data")), 0);
  check_decrypts("data.enc", "data");
}

TEST_P(Resume, AfterAFullDisk) {
  fails(1,
        with_fault("call=write file=partial delay=20 errno=28 when=" + journal) +
            first("--input data --fragment-size 32K --checkpoint-interval 0.3"),
        {"data.enc", "No space left"});
  EXPECT_GT(resume(second("--input data")), 0);
  check_decrypts("data.enc", "data");
}

TEST_P(Resume, NothingIsRecordedUnlessSynced) {
  refused(1,
          with_fault("call=sync file=partial errno=5") +
              first("--input data --fragment-size 16K --checkpoint-interval 0.001"),
          {"data.enc", "Input/output error"});
}

using RandomKills = Stopping;

// A journal lists its finished chunks as "done":[[BEGIN,END],...].
std::uint64_t chunks_recorded_in(std::string journal) {
  journal = journal.substr(std::min(journal.size(), journal.find('[')));
  journal.resize(std::min(journal.size(), journal.find('"')));
  std::ranges::replace_if(
      journal, [](char letter) { return letter < '0' || letter > '9'; }, ' ');
  std::istringstream numbers(journal);
  std::uint64_t chunks = 0;
  for (std::uint64_t begin = 0, end = 0; numbers >> begin >> end;) chunks += end - begin;
  return chunks;
}

// AES_CLUSTER_KILLS sets their number and AES_CLUSTER_SEED their moments.
TEST_F(RandomKills, EachResumesToTheRightBytes) {
  const auto setting = [](const char* name, unsigned long otherwise) {
    const char* const text = std::getenv(name);
    return text != nullptr ? std::stoul(text) : otherwise;
  };
  std::mt19937_64 random(setting("AES_CLUSTER_SEED", 1));
  const std::vector<Team> teams = each_transport();
  const Words jobs{"--input data --output out", "--input data --output out --split 3M",
                   "decrypt --input data.enc --output out"};
  ok("aes_cluster --input data");

  int skipped_work = 0;
  for (unsigned long kills = 0; kills < setting("AES_CLUSTER_KILLS", 12); ++kills) {
    const std::string& job = jobs[kills % jobs.size()];
    const std::string output = job.ends_with("3M") ? "out.parts" : "out";
    const std::string command =
        teams[random() % teams.size()].command(job + " --fragment-size 96K --checkpoint-interval 0.02");
    const Team& finisher = teams[random() % teams.size()];
    // Counted in bytes written, the moments cover the job on any machine; the pause reaches the sync and the
    // rename.
    const std::uint64_t written = std::clamp(random() % (size + 2 * mib), mib, size + mib) - mib;
    const double pause = 1e-3 * static_cast<double>(random() % 20);
    SCOPED_TRACE("kill " + to_string(kills) + " after " + to_string(written) + " bytes: " + command);

    ok("rm -rf out* ../slow");
    Process victim = start(with_fault("call=write file=partial delay=3 tally=../slow") + command);
    victim.wait_until([&] { return total_of(aside("slow")) >= written; });
    pause_for(pause);
    victim.kill_everything();

    if (!exists(output)) {
      const std::uint64_t chunks = chunks_recorded_in(read_file(path("out.aes_cluster-journal")));
      // The last chunk is short.
      EXPECT_NEAR(resume(finisher.command(job)), static_cast<double>(chunks * chunk_size),
                  chunk_size - size % chunk_size);
      skipped_work += chunks > 0 ? 1 : 0;
      EXPECT_EQ(files_starting("out"), Names{output});
    }
    if (job.starts_with("decrypt")) {
      ok("cmp data out");
    } else {
      check_decrypts(output, "data");
    }
  }
  RecordProperty("resumes_that_skipped_work", skipped_work);
  EXPECT_GT(skipped_work, 0);
}

}  // namespace
}  // namespace aes_cluster::test
