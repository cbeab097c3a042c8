#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

using RoundTrip = Transcript;

TEST_F(RoundTrip, NeedsNothingButTheInput) {
  const std::string data = make_file("data", 100000);
  ok("aes_cluster --input data");
  EXPECT_EQ(files(), (Names{"data", "data.enc"}));
  EXPECT_EQ(read("data.enc").size(), sealed_size(data.size()));
  ok("aes_cluster verify --input data.enc --against data");
  ok("rm data && aes_cluster decrypt --input data.enc");
  EXPECT_TRUE(read("data") == data);
  EXPECT_TRUE(files_starting("aes_cluster-").empty());
}

TEST_F(RoundTrip, EachEncryptionTakesANewSalt) {
  make_key();
  make_file("data", 100);
  ok("aes_cluster --input data --output one && aes_cluster --input data --output two");
  EXPECT_NE(read("one").substr(0, 24), read("two").substr(0, 24));
  EXPECT_NE(read("one").substr(header_size), read("two").substr(header_size));
}

TEST_F(RoundTrip, KeepsPermissionsAndGivesCiphertextTheTimeOfItsWriting) {
  make_key();
  make_file("data", 100);
  ok("chmod 640 data && touch -d @1000000000.5 data");
  ok("touch before && aes_cluster --input data && touch after && ! test data.enc -ot before -o data.enc -nt "
     "after");
  ok("touch -r data data.enc && aes_cluster decrypt --input data.enc --output back");
  EXPECT_EQ(ok("stat -c '%a %.1Y' data.enc back").out, "640 1000000000.5\n640 1000000000.5\n");
}

TEST_F(RoundTrip, SummarisesInJson) {
  make_key();
  make_file("data", 300000);
  const Outcome alone = ok("aes_cluster --input data --json --quiet");
  EXPECT_EQ(alone.err, "");
  EXPECT_EQ(alone.text("backend"), "cpu");
  EXPECT_EQ(alone.text("io"), "posix");
  EXPECT_EQ(alone.text("output"), "data.enc");
  EXPECT_EQ(alone.number("ranks"), 1);
  EXPECT_EQ(alone.number("bytes"), 300000);
  EXPECT_EQ(alone.number("resumed_bytes"), 0);
  EXPECT_GT(alone.number("seconds"), 0);

  const Outcome together = ok(mpirun(2) + "aes_cluster verify --input data.enc --json");
  EXPECT_EQ(together.text("io"), "posix");
  EXPECT_EQ(together.number("ranks"), 2);
  EXPECT_EQ(together.number("bytes"), 300000);
}

TEST_F(RoundTrip, StripingHintsChooseMpiIo) {
  make_key();
  make_file("data", 300000);
  EXPECT_EQ(ok(mpirun(2) + "aes_cluster --input data --stripe-count 2 --json").text("io"), "mpiio");
  check_decrypts("data.enc", "data");
}

TEST_F(RoundTrip, ASingleProcessNeverStartsMpi) {
  make_key();
  make_file("data", 100);
  // MPI_Init would abort for want of this component.
  ok("OMPI_MCA_pml=absent aes_cluster --input data");
  check_decrypts("data.enc", "data");
}

using RoundTripSweep = TeamTranscript;
INSTANTIATE_TEST_SUITE_P(, RoundTripSweep, testing::ValuesIn(each_transport()),
                         testing::PrintToStringParamName());

TEST_P(RoundTripSweep, LengthsAroundChunksAndFragments) {
  make_key();
  for (const std::uint64_t size :
       {0, 1, 16383, 16384, 16385, 32767, 32768, 32769, 6 * 16384, 6 * 16384 + 1}) {
    SCOPED_TRACE(size);
    make_file("data", size);
    ok(team("--input data --force --no-sync --fragment-size 32K"));
    EXPECT_EQ(read("data.enc").size(), sealed_size(size));
    ok(team("decrypt --input data.enc --output back --force --no-sync --fragment-size 16K") +
       " && cmp data back");
    check_decrypts("data.enc", "data");
  }
}

TEST_P(RoundTripSweep, NamesThatTroubleMpiIo) {
  make_key();
  const std::string deep = std::string(200, 'd') + "/" + std::string(200, 'e') + "/data";
  for (const std::string& name : Words{"ufs:data", "a b:c #%s ü", deep}) {
    make_file(name, 100000);
    write(name + ".locktest.0", "a bystander");
    ok(team("--input '" + name + "' --fragment-size 16K"));
    check_decrypts(name + ".enc", name);
    EXPECT_EQ(read(name + ".locktest.0"), "a bystander");
  }
}

TEST_P(RoundTripSweep, AnOutputNameOfTheGreatestLength) {
  make_key();
  make_file("data", 100000);
  const std::string name(255, 'n');
  ok(team("--input data --output " + name));
  check_decrypts(name, "data");
  EXPECT_EQ(files(), (Names{"data", "key", name}));
}

TEST_F(RoundTrip, EveryWriteMode) {
  make_key();
  make_file("data", 3 * mib + 4097);
  for (const Team& team : {Team{1, "posix"}, Team{2, "posix"}, Team{2, "scatter"}}) {
    for (const std::string mode : {"pwrite", "mapped", "direct"}) {
      const std::string options = " --force --fragment-size 272K --write-mode " + mode;
      ok(team.command("--input data" + options));
      ok(team.command("decrypt --input data.enc --output back" + options) + " && cmp data back");
    }
  }
}

// Without MPI, so that ThreadSanitizer can watch them.
using ThreadsPipeline = Transcript;

TEST_F(ThreadsPipeline, ManyFragmentsInFlight) {
  make_key();
  make_file("data", 4 * mib + 5);
  for (const std::string options :
       {"--threads 4", "--threads 1 --streams 1", "--no-overlap", "--threads 3 --write-mode mapped",
        "--threads 3 --read-mode direct --write-mode direct --checkpoint-interval 0.001",
        "--threads 3 --checkpoint-interval 0.001 --timings log.h5"}) {
    ok("aes_cluster --input data --force --fragment-size 48K " + options);
    ok("aes_cluster decrypt --input data.enc --output back --force --fragment-size 32K " + options);
    ok("cmp data back && aes_cluster verify --input data.enc --against data --fragment-size 64K --threads 4");
  }
}

TEST_F(ThreadsPipeline, FailsWithFragmentsInFlight) {
  make_key();
  make_file("data", 4 * mib);
  const std::string options = " --threads 4 --fragment-size 32K";
  refused(1,
          with_fault("call=write file=partial after=1000000 errno=5") + "aes_cluster --input data" + options);
  ok("aes_cluster --input data");
  flip_bit("data.enc", 2 * mib);
  refused(4, "aes_cluster decrypt --input data.enc --output back" + options);
}

TEST_F(ThreadsPipeline, StopsAndResumes) {
  make_key();
  make_file("data", 8 * mib);
  const std::string job = "aes_cluster --input data --resume --threads 4 --fragment-size 32K --split 1M";
  fails(75, with_fault("call=write file=partial delay=10 after=500000 signal=15") + job);
  ok(job);
  check_decrypts("data.enc.parts", "data");
}

}  // namespace
}  // namespace aes_cluster::test
