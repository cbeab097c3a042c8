#include <csignal>

#include "harness/oracles.hpp"
#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

class Trees : public Transcript {
 protected:
  Trees() {
    make_key();
    ok("mkdir -p data/sub/deep data/empty && : >data/nothing");
    make_file("data/a", 100);
    make_file("data/b", 100);
    make_file("data/sub/chunk", chunk_size);
    make_file("data/sub/deep/large", 3 * mib + 5);
    make_file("data/middling", mib + 1);
  }
  ~Trees() override { run("chmod -R u+rwX ."); }

  // Contents, kinds, link targets, modes and times.
  void check_same(const std::string& a, const std::string& b) {
    const auto listing = [](const std::string& tree) {
      return "<(find " + tree + R"( -printf '%P %y %m %T@ %l\0' | sort -z))";
    };
    ok("diff -r --no-dereference " + a + " " + b + " && diff -a " + listing(a) + " " + listing(b));
  }
};

class TreesOnRanks : public Trees, public testing::WithParamInterface<Team> {};
INSTANTIATE_TEST_SUITE_P(, TreesOnRanks, testing::ValuesIn(each_transport()),
                         testing::PrintToStringParamName());

TEST_P(TreesOnRanks, ComeBackAsTheyWere) {
  ok(R"(cd data && mkdir aes_cluster.manifest .enc && echo x >$'new\nline' && echo y >$'\xff -*' && echo z >c.enc &&
        echo w >-- && ln -s ../../outside sub/out && ln -s sub dir-link && ln -s a a.enc &&
        touch -h -d '2001-02-03 04:05:06.789' a sub/out empty && touch -d 1960-01-01 b &&
        chmod 400 a && chmod 4755 b && chmod 2750 empty && chmod 555 sub/deep .)");
  EXPECT_EQ(
      ok(unprivileged() + GetParam().command("--input data/ --json --fragment-size 256K")).number("files"),
      10);
  ok(unprivileged() + GetParam().command("decrypt --input data.enc --output back"));
  check_same("data", "back");
  ok(GetParam().command("verify --input data.enc --against data"));
  check_decrypts("data.enc/sub/deep/large.enc", "data/sub/deep/large");
  check_decrypts("data.enc/a.enc", "data/a");
  EXPECT_NE(read("data.enc/a.enc").substr(0, 24), read("data.enc/b.enc").substr(0, 24));
  EXPECT_EQ(files(), (Names{"back", "data", "data.enc", "key"}));
}

TEST_P(TreesOnRanks, StopAndResumeWithinALargeFile) {
  fails(75,
        with_fault("call=write file=large delay=20 after=200000 signal=" + to_string(SIGUSR1)) +
            GetParam().command("--input data --fragment-size 16K"),
        {"--resume"});
  EXPECT_FALSE(exists("data.enc"));
  ok(with_fault("call=write file=.enc$ tally=../writes") +
     "aes_cluster --input data --resume --fragment-size 16K");
  EXPECT_LT(total_of(aside("writes")), 4 * mib - 200000);
  ok("aes_cluster verify --input data.enc --against data");
  EXPECT_EQ(files(), (Names{"data", "data.enc", "key"}));
}

TEST_F(Trees, AreSharedAmongTheRanks) {
  ok("cd data && for i in {1..90}; do echo $i >small$i; done");
  ok(with_fault("call=read file=small rank=0 tally=../reads") + mpirun(3) +
     "aes_cluster --input data --timings log.h5 --stripe-size 64K");
  EXPECT_LT(total_of(aside("reads")), 150U);
  for (const double bytes : TimingLog(path("log.h5")).rank_bytes)
    EXPECT_NEAR(bytes, 4.0 * mib / 3, 0.4 * mib);
}

TEST_F(Trees, AFileThatChangedSinceAStopGetsANewSalt) {
  fails(75, with_fault("call=write file=large delay=20 after=200000 signal=" + to_string(SIGTERM)) +
                "aes_cluster --input data --fragment-size 16K");
  ok("cp data.enc.*partial*/sub/deep/large.enc ../before && rm data/b");
  flip_bit("data/sub/deep/large", 5);
  flip_bit("data/a", 5);
  ok("aes_cluster --input data --resume && aes_cluster verify --input data.enc --against data");
  ok("! cmp -s -n 24 ../before data.enc/sub/deep/large.enc");
}

TEST_F(Trees, BadFilesAreNamedAndResumeDoesOnlyThem) {
  const std::string long_name = "data/" + std::string(253, 'n');
  ok("chmod 0 data/sub/deep data/b && echo >" + long_name);
  lists(1, unprivileged() + mpirun(2) + "aes_cluster --input data",
        {"data/sub/deep: cannot list", "data/b: cannot open", "nnn.enc: cannot create it: File name too long",
         "3 failures"});
  check_decrypts("data.enc/a.enc", "data/a");
  lists(4, "aes_cluster verify --input data.enc", {"sub/deep: is missing", "b: is missing"});
  refused(1, "aes_cluster --input data --force", {"already exists"});

  // The user has deleted what seemed safe, and it must stay so.
  const std::string before = read("data.enc/middling.enc");
  ok("rm " + long_name + " && chmod 700 data/sub/deep data/b && mv data/a .");
  EXPECT_EQ(ok("aes_cluster --input data --resume --json").number("resumed_bytes"),
            mib + 1 + chunk_size + 100);
  EXPECT_TRUE(read("data.enc/middling.enc") == before);
  ok("mv a data && aes_cluster verify --input data.enc --against data");
  refused(1, "aes_cluster --input data --resume", {"already exists"});
}

TEST_F(Trees, AnOldRecordDoesNotVouchForAFileMadeAnew) {
  fails(75, with_fault("call=write file=large delay=20 after=200000 signal=" + to_string(SIGTERM)) +
                "aes_cluster --input data --fragment-size 16K");
  ok("rm data.enc.*partial*/middling.enc");
  Process job = start(with_fault("call=write file=middling after=100 hold=../held") +
                      "aes_cluster --input data --resume --fragment-size 16K --threads 1");
  job.wait_until([&] { return exists("../held"); });
  job.kill_everything();
  ok("aes_cluster --input data --resume && aes_cluster verify --input data.enc --against data");
}

TEST_F(Trees, ChangesDuringTheJobAreFailures) {
  Process job = start("exec 3>>data/b; " + with_fault("call=write file=large after=100 hold=../held") +
                      "aes_cluster --input data");
  job.wait_until([&] { return exists("../held"); });
  ok("echo late >data/empty/new && echo more >>data/a && rm ../held");
  const Outcome outcome = job.wait();
  EXPECT_EQ(outcome.status, 4);
  for (const char* words : {"data/empty: changed", "data/a: changed", "data/b: is open for writing"})
    EXPECT_TRUE(outcome.says(words)) << outcome.transcript();
  ok("aes_cluster --input data --resume && aes_cluster verify --input data.enc --against data");
}

TEST_F(Trees, ADryRunFindsAMissingOriginal) {
  ok("aes_cluster --input data && rm data/a");
  lists(4, "aes_cluster verify --input data.enc --against data --dry-run", {"data/a: is missing"});
}

TEST_F(Trees, GetNoDefaultTimingLogInsideThem) {
  EXPECT_TRUE(
      ok("cd data && " + mpirun(2) + "aes_cluster --input . --output ../sealed").says("no timing log"));
  ok("aes_cluster verify --input sealed --against data");
}

TEST_F(Trees, ALostTimingLogDoesNotHideFailures) {
  lists(1, "ulimit -f 4; aes_cluster --input data --timings log.h5",
        {"no timing log", "large.enc: cannot write"});
}

TEST_F(Trees, AFullDiskEndsTheJobAtOnce) {
  refused(1, with_fault("call=write file=partial errno=28") + "aes_cluster --input data", {"No space"});
}

TEST_F(Trees, MayNotHoldTheDefaultKey) {
  refused(2, "AES_CLUSTER_KEY_FILE= XDG_CONFIG_HOME=$PWD/data/config aes_cluster --input data",
          {"key in use"});
}

TEST_F(Trees, TakeAListOfFiles) {
  write("list", "./a\r\nsub/deep/\r\n");
  ok("aes_cluster --input data --files-from list");
  EXPECT_EQ(files("data.enc"), (Names{"a.enc", "aes_cluster.manifest", "sub"}));
  EXPECT_EQ(files("data.enc/sub"), Names{"deep"});
  ok("aes_cluster verify --input data.enc --against data --files-from list");
  lists(4, "aes_cluster verify --input data.enc --against data", {"data/b: is not in the manifest"});
  ok("find data -name large -print0 | aes_cluster decrypt --input data.enc --output back --files-from -");
  EXPECT_EQ(files("back"), Names{"sub"});
  ok("cmp data/sub/deep/large back/sub/deep/large");
  lists(1, "echo absent | aes_cluster --input data --output other --files-from -", {"data/absent"});
}

TEST_F(Trees, ADryRunWritesNothing) {
  const Outcome plan = ok("AES_CLUSTER_KEY_FILE= aes_cluster --input data --dry-run --json");
  EXPECT_EQ(plan.number("files"), 6);
  EXPECT_EQ(plan.number("bytes"), 4 * mib + chunk_size + 206);
  EXPECT_GT(plan.number("space_needed"), plan.number("output_bytes"));
  EXPECT_EQ(ok("aes_cluster --input data/a --dry-run --json").number("output_bytes"), sealed_size(100));
  EXPECT_EQ(files(), (Names{"data", "key"}));
  ok("test ! -e data/a.enc && test -z \"$(find ~ -type f)\"");
}

}  // namespace
}  // namespace aes_cluster::test
