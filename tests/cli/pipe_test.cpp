#include <csignal>

#include "harness/mpirun_kind.hpp"
#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

class Pipes : public Transcript {
 protected:
  Pipes() { make_key(); }

  MpirunKind launcher() { return mpirun_kind(ok("mpirun --version").out); }
};

TEST_F(Pipes, TakeEveryLengthAroundAFragment) {
  for (const std::uint64_t size : {0 * kib, 32 * kib - 1, 32 * kib, 32 * kib + 1, 300 * kib}) {
    make_file("data", size);
    ok("cat data | aes_cluster --input - --output data.enc --force --fragment-size 32K");
    check_decrypts("data.enc", "data");
    ok("set -o pipefail; aes_cluster --input data --output - --fragment-size 16K | "
       "aes_cluster decrypt --input - --output - --fragment-size 32K | cmp - data");
  }
}

TEST_F(Pipes, GoThroughRank0) {
  make_file("data", mib + 3);
  const bool needs_named_pipe = launcher() == MpirunKind::hydra;
  if (needs_named_pipe) ok("mkfifo pipe");
  const std::string writer = needs_named_pipe ? "cat data >pipe & " : "";
  const std::string input = needs_named_pipe ? "--input pipe" : "--input - <data";
  for (const std::string io : {"auto", "scatter"}) {
    const Outcome outcome =
        ok("rm -rf data.enc.parts; " + writer + mpirun(3) +
           "aes_cluster --output data.enc --split 100K --fragment-size 48K --json --io " + io + " " + input);
    EXPECT_EQ(outcome.text("io"), io == "auto" ? "posix" : io);
    EXPECT_EQ(outcome.number("working_ranks"), io == "auto" ? 1 : 3);
    check_decrypts("data.enc.parts", "data");
  }
  refused(2, writer + mpirun(2) + "aes_cluster --output other --io mpiio " + input, {"scatter"});
}

TEST_F(Pipes, LeaveRank0WholeOrAreRefused) {
  make_file("data", mib + 3);
  ok("aes_cluster --input data --split 100K");
  const std::string job =
      mpirun(2) + "aes_cluster decrypt --input data.enc.parts --output - --fragment-size 16K";
  if (launcher() == MpirunKind::open_mpi_5) {
    EXPECT_EQ(refused(2, job, {"standard error", "name a file"}).out, "");
  } else {
    ok(job + " | cmp - data");
  }
}

TEST_F(Pipes, MayBeNamedOrRaw) {
  make_file("data", 100'001);
  const std::string iv = key_hex(128);
  ok("aes_cluster --input <(cat data) --output data.enc --format raw --fragment-size 1000 --iv " + iv);
  ok("openssl enc -aes-256-ctr -K " + key_hex() + " -iv " + iv + " -in data | cmp - data.enc");
}

TEST_F(Pipes, PassOnlyAuthenticPlaintext) {
  const std::string data = make_file("data", 10 * chunk_size + 9);
  ok("aes_cluster --input data");
  const auto check_prefix = [&](const std::string& command, std::uint64_t most) {
    const std::string out =
        fails(4, command + " | aes_cluster decrypt --input - --output - --fragment-size 16K").out;
    EXPECT_LE(out.size(), most);
    EXPECT_TRUE(data.starts_with(out));
  };
  for (const std::uint64_t cut :
       {header_size - 1, header_size, chunk_offset(4), chunk_offset(4) + 9, chunk_offset(4) + 99}) {
    check_prefix("head -c " + to_string(cut) + " data.enc", 4 * chunk_size);
    refused(4, "head -c " + to_string(cut) + " data.enc | aes_cluster decrypt --input - --output back",
            {"truncated"});
  }
  flip_bit("data.enc", chunk_offset(6) + 1);
  check_prefix("cat data.enc", 6 * chunk_size);
}

TEST_F(Pipes, AreRefusedWhereTheyCannotWork) {
  make_file("data", 100);
  refused(2, "aes_cluster --input - <data", {"--output"});
  refused(2, "aes_cluster --input - --output data --force <data", {"the input"});
  refused(2, "aes_cluster --input data --output - >>data", {"the input"});
  refused(2, "aes_cluster --input data --output - >/dev/ptmx", {"terminal"});
  // Hydra gives its ranks a pipe, as srun does, and not a terminal.
  if (launcher() != MpirunKind::hydra)
    refused(2, mpirun(2) + "aes_cluster --input data --output - >../out", {"launcher"});
  refused(1, "aes_cluster --input data --output - >/dev/full", {"No space"});
  refused(1, "aes_cluster --input data --output - >&-", {"standard output"});
}

TEST_F(Pipes, AStopWhileWaitingPublishesNothing) {
  ok("mkfifo ../pipe");
  Process job = start("exec 3<>../pipe; echo some >&3; aes_cluster --input ../pipe --output out");
  job.wait_until([&] { return !files_starting("out.aes_cluster-partial").empty(); });
  job.signal_ranks(SIGTERM);
  check_failure(job.wait(), 75, {"nothing was saved"});
  EXPECT_EQ(files(), Names{"key"});
}

}  // namespace
}  // namespace aes_cluster::test
