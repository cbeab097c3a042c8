// What a person sees of a job.

#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

class Output : public Transcript {
 protected:
  Output() { make_key(); }

  // What the command draws on a terminal.
  std::string on_a_terminal(const std::string& command) {
    write("../command", command);
    return ok("script --quiet --return --command 'bash ../command' /dev/null").out;
  }
};

TEST_F(Output, ASmallJobsSummaryIsOneLine) {
  ok("mkdir data && seq 10000 >data/a");
  for (const char* job :
       {"encrypt data/a -o a.enc", "verify a.enc", "decrypt a.enc", "encrypt data --update --compress"}) {
    const Outcome outcome = ok(std::string("aes_cluster ") + job + " --json");
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.transcript();
    EXPECT_TRUE(outcome.says("key " + outcome.text("key_fingerprint"))) << outcome.transcript();
  }
  EXPECT_TRUE(ok("rm data/a && aes_cluster encrypt data --update").says("0 deleted; 1 kept"));
  EXPECT_TRUE(ok(mpirun(2) + "aes_cluster verify a.enc").says("2 ranks, io posix"));
}

TEST_F(Output, ManyFailuresWithOneCauseAreSummedUp) {
  ok("mkdir data && for n in $(seq 885); do echo $n >data/$n; done && echo other >data/other && aes_cluster "
     "encrypt data");
  ok("rm data.enc/[0-9]* && truncate -s 60 data.enc/other.enc");
  const Outcome outcome =
      lists(4, "aes_cluster verify data.enc --json", {"and 874 more like it", "other.enc", "887 failures"});
  EXPECT_LT(std::ranges::count(outcome.err, '\n'), 20) << outcome.transcript();
  EXPECT_NE(outcome.text("failures/885"), "");

  ok("chmod 0 data/[0-9]*");
  const Outcome pack =
      lists(1, unprivileged() + "aes_cluster encrypt data --pack", {"and 874 more like it", "885 failures"});
  EXPECT_LT(std::ranges::count(pack.err, '\n'), 20) << pack.transcript();
}

TEST_F(Output, SoAreManyWarnings) {
  ok("mkdir data && echo one >data/a && aes_cluster encrypt data && touch data.enc/stray-{1..100}");
  const Outcome outcome = ok("aes_cluster decrypt data.enc -o back --json");
  EXPECT_TRUE(outcome.says("90 more with the same cause")) << outcome.transcript();
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 12) << outcome.transcript();
  EXPECT_NE(outcome.text("warnings/99"), "");
}

TEST_F(Output, EachLongPhaseSaysWhatItIs) {
  make_file("data", 8 * mib);
  const std::string shown = on_a_terminal(
      with_fault("call=read file=data delay=100") +
      "aes_cluster encrypt data --fragment-size 1M --verify --checksums a --plaintext-checksums b");
  for (const char* bar : {"encrypting [", "verifying the output [", "computing checksums ["})
    EXPECT_NE(shown.find(bar), std::string::npos) << bar << " in " << shown;
  ok("mkdir tree && echo one >tree/a");
  const std::string slow_disk =
      with_fault("call=sync file=partial delay=1500") + "aes_cluster encrypt tree --force -o ";
  EXPECT_NE(on_a_terminal(slow_disk + "one").find("(0:00:01 so far)"), std::string::npos);
  EXPECT_EQ(on_a_terminal(slow_disk + "two --quiet"), "");
}

}  // namespace
}  // namespace aes_cluster::test
