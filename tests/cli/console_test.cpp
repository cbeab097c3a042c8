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

TEST_F(Output, PartsThatAreStillOnTapeAreTheLastWord) {
  ok("mkdir data && for n in $(seq 200); do head -c 8K /dev/urandom >data/$n; done");
  for (const std::string form : {"", " --compress"}) {
    ok("rm -rf *.parts && aes_cluster encrypt data --pack --split 300K" + form + " && rm *.parts/00000[2-4]");
    const std::string verify = "aes_cluster verify data.tar.enc.parts";
    const Outcome logged = lists(4, verify, {"3 of its parts are missing", "hint: recall what is missing"});
    if (!form.empty()) continue;  // its one frame holds the index too, so no file is named
    const std::size_t files = logged.lines("damaged file: ").size();
    EXPECT_GT(files, 80U);
    const std::string shown = on_a_terminal(verify + " || true");
    EXPECT_LT(std::ranges::count(shown, '\n'), 50) << shown;
    EXPECT_NE(shown.find(to_string(files - 30) + " more lines of 'damaged file'"), std::string::npos)
        << shown;
  }
}

TEST_F(Output, ARestoreSaysThatExclusionsKeepStoredFilesOutOfIt) {
  ok("mkdir -p data/old && echo a >data/a && echo b >data/old/b && echo 'exclude: [old/]' >nightly.yaml");
  for (const std::string sealed : {"data.enc", "data.tar.enc --unpack"}) {
    ok(std::string("aes_cluster encrypt data") + (sealed == "data.enc" ? "" : " --pack"));
    const Outcome restore =
        ok("rm -rf back && aes_cluster decrypt -o back --quiet --config nightly.yaml " + sealed);
    EXPECT_TRUE(restore.says("holds 2 excluded entries, which this job does not restore"))
        << restore.transcript();
  }
  EXPECT_TRUE(ok("aes_cluster verify data.enc --config nightly.yaml").says("does not verify"));
  EXPECT_EQ(ok("aes_cluster verify data.enc --quiet --exclude '*.tmp'").err, "");
}

TEST_F(Output, CommonSlipsGetTheirOwnHints) {
  ok("mkdir data && echo a >data/a && age-keygen -o id && age-keygen -y id >public");
  EXPECT_EQ(ok("aes_cluster help decrypt").out, ok("aes_cluster decrypt --help").out);
  EXPECT_TRUE(
      ok("aes_cluster encrypt data --update --recipients-file public").says("will need the --identity"));
  ok("aes_cluster encrypt data --pack --recipients-file public");
  EXPECT_TRUE(ok("aes_cluster decrypt data.tar.enc --identity id -o got").says("got is a tar; --unpack"));
  refused(2, "aes_cluster decrypt data.tar.enc.key.age", {"name of an envelope"});
  refused(2, "aes_cluster decrypt public", {"does not end in .enc"});
  refused(3, "aes_cluster decrypt public -o plain", {"encrypted at all"});
  refused(2, "aes_cluster decrypt data.tar.enc --key-file id", {"give an identity to --identity"});
  refused(2, "aes_cluster decrypt data.tar.enc --unpack a", {"list it in --files-from"});
  refused(2, "aes_cluster mount data.enc -o view", {"with --at"});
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
