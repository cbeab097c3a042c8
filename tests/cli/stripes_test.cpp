// Ranks write whole stripes of the output, even where a stripe ends inside a chunk.

#include <numeric>
#include <sstream>

#include "harness/stopping.hpp"

namespace aes_cluster::test {
namespace {

class StripeWatching : public Stopping {
 protected:
  // Runs a job, and checks from its write calls that all its ranks wrote, and no two into one stripe.
  Outcome check_stripes(const std::string& command, std::size_t ranks, std::uint64_t stripe = mib) {
    ok("rm -f ../places");
    Outcome outcome = ok(with_fault("call=write file=partial places=../places") + command);
    std::map<std::pair<std::string, std::uint64_t>, int> writer_of;  // by file and stripe
    std::set<int> writers;
    std::istringstream places(read_file(aside("places")));
    int rank = 0;
    std::string file;
    for (std::uint64_t offset = 0, length = 0; places >> rank >> offset >> length >> file;) {
      if (length == 0) continue;
      writers.insert(rank);
      for (std::uint64_t index = offset / stripe; index <= (offset + length - 1) / stripe; ++index) {
        EXPECT_EQ(writer_of.try_emplace({file, index}, rank).first->second, rank)
            << command << ": stripe " << index << " of " << file;
      }
    }
    EXPECT_EQ(writers.size(), ranks) << command;
    return outcome;
  }
};

class Stripes : public StripeWatching, public testing::WithParamInterface<Team> {
 protected:
  Outcome check(const std::string& arguments, std::uint64_t stripe = mib) {
    return check_stripes(GetParam().command(arguments), static_cast<std::size_t>(GetParam().ranks), stripe);
  }
};
INSTANTIATE_TEST_SUITE_P(, Stripes,
                         testing::Values(Team{3, "posix"}, Team{3, "mpiio"}, Team{2, "posix", true}),
                         testing::PrintToStringParamName());

TEST_P(Stripes, OfAFileHaveOneWriterInBothDirections) {
  check("--input data --timings log.h5");
  const std::vector<double> bytes = TimingLog(path("log.h5")).rank_bytes;
  EXPECT_EQ(std::accumulate(bytes.begin(), bytes.end(), 0.0), size);
  check("decrypt --input data.enc --output back");
  ok("cmp data back");
  check("decrypt --input data.enc --output piece --range 777:10M");
  EXPECT_TRUE(read("piece") == read("data").substr(777, 10 * mib));
}

TEST_P(Stripes, OfARawFileHaveOneWriter) {
  const std::string raw = " --format raw --key-file key --iv " + key_hex(128);
  check("--input data" + raw);
  ok("openssl enc -aes-256-ctr -K " + key_hex() + " -iv " + key_hex(128) + " -in data | cmp - data.enc");
  check("decrypt --input data.enc --output piece --range 777:10M" + raw);
  EXPECT_TRUE(read("piece") == read("data").substr(777, 10 * mib));
}

TEST_P(Stripes, HaveTheSizeThatWasGivenOrThatFitsTheShares) {
  check("--input data --stripe-size 2560K", 2560 * kib);
  check_decrypts("data.enc", "data");
  make_file("small", 240 * kib);
  check("--input small", 64 * kib);
  check_decrypts("small.enc", "small");
}

TEST_P(Stripes, OfPartsHaveOneWriter) {
  check("--input data --split 4700K");
  check("decrypt --input data.enc.parts --output back");
  ok("cmp data back");
}

TEST_P(Stripes, OfATreeHaveOneWriter) {
  make_file("tree/a", 5 * mib + 1);
  make_file("tree/b", 3 * mib);
  make_file("tree/c", 6 * mib - 1);
  check("--input tree");
  check("decrypt --input tree.enc --output back");
  ok("diff -r tree back");
}

TEST_P(Stripes, HaveOneWriterInAResumedJob) {
  stop(GetParam().command("--input data"));
  EXPECT_GT(
      check_stripes(Team{4, GetParam().io, GetParam().direct}.command("--input data --resume --json"), 4)
          .number("resumed_bytes"),
      0);
  stop(GetParam().command("decrypt --input data.enc --output back"));
  EXPECT_GT(check("decrypt --input data.enc --output back --resume --json").number("resumed_bytes"), 0);
  ok("cmp data back");
}

// Each read of a network file starts a read-ahead, for which all the ranks would wait.
TEST_P(Stripes, AreReadBackOnlyWhereRanksMeet) {
  ok(with_fault("call=read file=partial places=../places") + GetParam().command("--input data"));
  std::istringstream places(read_file(aside("places")));
  std::set<std::uint64_t> boundaries;
  int rank = 0;
  std::string file;
  for (std::uint64_t offset = 0, length = 0; places >> rank >> offset >> length >> file;)
    boundaries.insert((offset + mib / 2) / mib);
  EXPECT_EQ(boundaries.size(), GetParam().ranks - 1);
}

// On two ranks, the seam of data.enc lies at 6 MiB, inside this chunk.
class SeamChunk : public StripeWatching {
 protected:
  static constexpr std::uint64_t seam = 6 * mib, chunk = 383;
  static_assert(chunk_offset(chunk) < seam && seam < chunk_offset(chunk + 1));
  const std::string job = mpirun(2) + "aes_cluster --input data --io posix --fragment-size 32K";

  // One rank crawls, and gets a signal long after the other has finished its share.
  void stop_slow_rank(int rank) {
    fails(75,
          with_fault("call=write file=partial delay=20 after=2000000 rank=" + to_string(rank) +
                     " signal=" + to_string(SIGUSR1)) +
              job,
          {"--resume"});
  }

  // A journal lists its finished chunks as "done":[[BEGIN,END],...].
  [[nodiscard]] bool is_recorded(std::uint64_t wanted) const {
    std::string text = read(journal);
    text = text.substr(text.find("[["), text.find("]]") - text.find("[["));
    std::ranges::replace_if(
        text, [](char letter) { return letter < '0' || letter > '9'; }, ' ');
    std::istringstream numbers(text);
    for (std::uint64_t begin = 0, end = 0; numbers >> begin >> end;) {
      if (begin <= wanted && wanted < end) return true;
    }
    return false;
  }
};

TEST_F(SeamChunk, IsNotRecordedWithOnlyOneHalf) {
  for (const int ranks : {1, 2, 5}) {
    stop_slow_rank(0);
    EXPECT_FALSE(is_recorded(chunk));
    EXPECT_TRUE(is_recorded(chunk + 1));
    const std::string partial = read(*files_starting("data.enc.aes_cluster-partial").begin());
    EXPECT_EQ(partial.substr(seam - 16, 16), std::string(16, '\0'));
    EXPECT_NE(partial.substr(seam, 16), std::string(16, '\0'));
    resume(mpirun(ranks) + "aes_cluster --input data");
    check_decrypts("data.enc", "data");
    ok("rm data.enc");
  }
}

TEST_F(SeamChunk, IsRecordedWithBothHalves) {
  stop_slow_rank(1);
  EXPECT_TRUE(is_recorded(chunk));
  EXPECT_GT(resume("aes_cluster --input data"), seam);
  check_decrypts("data.enc", "data");
}

TEST_F(SeamChunk, IsNotRecordedIfOneHalfCannotBeWrittenOrSynced) {
  for (const std::string call : {"write", "sync"}) {
    refused(
        1, with_fault("call=" + call + " file=partial rank=1 errno=5") + job + " --checkpoint-interval 0.001",
        {"data.enc", "Input/output error"});
  }
}

TEST_F(SeamChunk, IsReadBackOnBothSides) {
  for (const std::uint64_t offset : {seam - 64 * kib, seam - 1, seam, seam + 64 * kib - 1}) {
    // The first read of the output is the check's own.
    Process running = start(with_fault("call=read file=partial hold=../held") + job);
    running.wait_until([&] { return read_file(aside("held")) == "held\nheld\n"; });
    flip_bit(*files_starting("data.enc.aes_cluster-partial").begin(), offset);
    ok("rm ../held");
    check_failure(running.wait(), 1, {"does not hold what was written at byte " + to_string(offset)});
    EXPECT_FALSE(exists("data.enc"));
  }
}

TEST_F(SeamChunk, IsWrittenThroughAMappingToo) {
  ok(job + " --write-mode mapped");
  check_decrypts("data.enc", "data");
}

// A range that starts inside a chunk puts the seam of the plaintext inside one too.
TEST_F(SeamChunk, OfARangeIsAuthenticated) {
  ok("aes_cluster --input data");
  flip_bit("data.enc", chunk_offset(5 * mib / chunk_size));
  const std::string decrypt =
      mpirun(2) + "aes_cluster decrypt --input data.enc --output piece --range 777:10M";
  refused(4, decrypt, {"chunk 320"});
  lists(4, decrypt + " --salvage", {"1 of 641 chunks"});
  std::string expected = read("data");
  expected.replace(5 * mib, chunk_size, chunk_size, '\0');
  EXPECT_TRUE(read("piece.salvaged") == expected.substr(777, 10 * mib));
}

}  // namespace
}  // namespace aes_cluster::test
