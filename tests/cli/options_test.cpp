#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

class Options : public Transcript {
 protected:
  Options() {
    make_key();
    make_file("data", 100000);
  }
};

// One from each place that checks options. tests/unit/command_line_test.cpp has the rest.
TEST_F(Options, MistakesAreExit2AndNamed) {
  refused(2, "aes_cluster --input data --frobnicate", {"--frobnicate"});
  refused(2, "aes_cluster --input data --format zip", {"--format"});
  refused(2, "aes_cluster --input data --link-timeout -1", {"--link-timeout"});
}

TEST_F(Options, ANameMayLookLikeACommandOrAnOption) {
  ok("cp data decrypt && aes_cluster --input decrypt --output --help");
  check_decrypts("./--help", "data");
}

TEST_F(Options, NoLibraryIsLoadedFromTheCurrentFolder) {
  ok("cp data libc.so.6 && aes_cluster --input libc.so.6");
  check_decrypts("libc.so.6.enc", "data");
}

TEST_F(Options, EachHintWorksWhenFollowed) {
  struct Mistake {
    std::string typed, hint, corrected;
  };
  ok("aes_cluster --input data --output sealed && cp data 'my data'");
  const std::vector<Mistake> mistakes{
      {"data", "write encrypt or --input before it", "encrypt data"},
      {"encrypt data second", "write --output before it", "encrypt data -o second"},
      {"verify sealed data", "write --against before it", "verify sealed --against data"},
      {"decrypt -i me.txt data.enc", "an identity needs --identity", "decrypt -i data.enc -o back"},
      {"encrypt -output data", "two dashes", "encrypt --output third data"},
      {"encrypt data -o=fourth", "a space before its value", "encrypt data -o fourth"},
      {"--input data copy", "write --output before it", "--input data --output copy"},
      {"--input my data", "in quotes", "--input 'my data'"},
      {"keygen new.key", "write --output before it", "keygen --output new.key"},
      {"verfy --input sealed", "the commands are encrypt, decrypt, verify", "verify --input sealed"},
      {"verify verify --input sealed", "only one command", "verify --input sealed"},
      {"info gpus", "leave it out", "info"},
      {"keygen --length 128", "aes_cluster keygen --help", "keygen --help | grep -e --bits"},
      {"--input sealed --against data", "a command that takes it: verify",
       "verify --input sealed --against data"},
      {"--input data --force=yes", "write --force alone", "--input data --force"},
      {"--input data --force --context --json", "give it in a --config file",
       "--input data --force --config <(echo 'context: --json')"},
      {"verify --input", "required value missing", "verify --input sealed"},
      {"--input data --force --link-timeout 2m", "such as 30", "--input data --force --link-timeout 30"},
  };
  for (const Mistake& mistake : mistakes) {
    refused(2, "aes_cluster " + mistake.typed, {mistake.hint});
    ok("aes_cluster " + mistake.corrected);
  }
}

TEST_F(Options, ManyRanksGiveOneMessage) {
  refused(2, mpirun(3) + "aes_cluster --input data --frobnicate", {"--frobnicate"});
  refused(1, mpirun(3) + "aes_cluster --input absent", {"absent", "No such file"});
}

TEST_F(Options, HelpAndInfoSucceed) {
  EXPECT_NE(ok("aes_cluster --help").out.find("decrypt"), std::string::npos);
  EXPECT_NE(ok("aes_cluster decrypt --help").out.find("--salvage"), std::string::npos);
  EXPECT_NE(ok("aes_cluster info").out, "");
  EXPECT_NE(ok(mpirun(2) + "aes_cluster info --json").out, "");
}

TEST_F(Options, TheGpuBackendNeverFallsBack) {
  refused(1, "CUDA_VISIBLE_DEVICES= aes_cluster --input data --backend gpu", {"GPU"});
}

TEST_F(Options, AnExistingOutputNeedsForce) {
  write("data.enc", "earlier");
  refused(1, "aes_cluster --input data", {"data.enc", "--force"});
  refused(1, "aes_cluster --input data --resume", {"data.enc"});
  ok("aes_cluster --input data --force");
  check_decrypts("data.enc", "data");
}

TEST_F(Options, TheInputIsNeverWrittenUnderAnotherName) {
  ok("ln -s data symbolic && ln data hard");
  refused(2, mpirun(2) + "aes_cluster --input symbolic --force --output hard", {"hard"});
  refused(2, "aes_cluster --input data --force --timings hard", {"hard"});
}

TEST_F(Options, ANameCannotBreakTheMessageLine) {
  const Outcome outcome = refused(1, "aes_cluster --input $'two\\nlines\\e[2J'", {"two", "lines"});
  EXPECT_FALSE(outcome.says("\x1b"));
}

}  // namespace
}  // namespace aes_cluster::test
