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

TEST_F(Options, MistakesAreExit2AndNamed) {
  const std::string iv(32, '0');
  const std::map<std::string, std::string> mistakes{
      {"--frobnicate", "--frobnicate"},
      {"--format zip", "--format"},
      {"--backend tpu", "--backend"},
      {"--io nfs", "--io"},
      {"--kernel absent", "--kernel"},
      {"--read-mode fast", "--read-mode"},
      {"--write-mode fast", "--write-mode"},
      {"--fragment-size 16X", "--fragment-size"},
      {"--fragment-size 99999999999999999999", "--fragment-size"},
      {"--threads -1", "--threads"},
      {"--streams 0", "--streams"},
      {"--checkpoint-interval soon", "--checkpoint-interval"},
      {"--link-timeout -1", "--link-timeout"},
      {"--iv " + iv, "--iv"},
      {"--format raw --key-file key", "--iv"},
      {"--format raw --key-file key --iv 00", "--iv"},
      {"--format raw --key-file key --iv " + std::string(32, 'g'), "--iv"},
      {"--format raw --key-file key --context c --iv " + iv, "--context"},
      {"--format raw --key-file key --split 1M --iv " + iv, "--split"},
      {"--split 1K", "--split"},
      {"--range 0:1", "--range"},
      {"--salvage", "--salvage"},
      {"--resume --no-sync", "--no-sync"},
      {"--timings t.h5 --no-timings", "timings"},
      {"--json --output -", "-"},
  };
  for (const auto& [options, named] : mistakes) refused(2, "aes_cluster --input data " + options, {named});
  refused(2, "aes_cluster encrypt", {"--input"});
  refused(2, "aes_cluster decrypt --input data", {"--output"});
}

TEST_F(Options, TheCommandMayStandAnywhereOrBeLeftOut) {
  ok("aes_cluster --input data --output first");
  ok("aes_cluster --input data encrypt --output second");
  ok("aes_cluster --input first --output back decrypt");
  ok("aes_cluster --quiet verify --input second --against back");
  EXPECT_EQ(ok("aes_cluster --help --quiet decrypt").out, ok("aes_cluster decrypt --help").out);
}

TEST_F(Options, NoLibraryIsLoadedFromTheCurrentFolder) {
  ok("cp data libc.so.6 && aes_cluster --input libc.so.6");
  check_decrypts("libc.so.6.enc", "data");
}

TEST_F(Options, AValueIsTakenAsItWasTyped) {
  ok("cp data decrypt && aes_cluster --input decrypt");
  check_decrypts("decrypt.enc", "data");
  for (const std::string name : {"info", "-x", "--", "--unknown", "--help", "++", "a=b", ":a", "[a,b]"}) {
    for (const std::string joint : {" ", "="}) {
      ok("aes_cluster --input data --output" + joint + "'" + name + "' && rm './" + name + "'");
    }
  }
}

TEST_F(Options, NothingAfterTheEqualsSignIsRefused) {
  refused(2, "aes_cluster --input data --context= encrypt", {"--context", "empty", "write --context ''"});
  ok("aes_cluster --input data --context '' encrypt");
  check_decrypts("data.enc", "data");
  refused(2, "aes_cluster --input data --output= --force", {"--output", "empty"});
}

TEST_F(Options, MayBeRepeatedWithTheSameValue) {
  ok("aes_cluster --input data --force --input=data --force");
  refused(2, "aes_cluster --input data --force --input other", {"--input", "twice"});
}

TEST_F(Options, WordsThatMeanNothingAreRefused) {
  for (const std::string words :
       {"--", "-- encrypt", "encrypt ++", "-", "''", "Encrypt", "encrypt encrypt", "--inp", "--command=info",
        "--force=", "--force=false", "--help --unknown", "--version x"})
    refused(2, "aes_cluster --input data " + words);
}

TEST_F(Options, EachHintWorksWhenFollowed) {
  struct Mistake {
    std::string typed, hint, corrected;
  };
  ok("aes_cluster --input data --output sealed && cp data 'my data'");
  const std::vector<Mistake> mistakes{
      {"data", "write --input before it", "--input data"},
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

TEST_F(Options, ForceNeverReplacesAFolder) {
  write("folder/file", "precious");
  ok("mkdir empty");
  for (const std::string folder : {"folder", "empty"})
    refused(1, "aes_cluster --input data --force --output " + folder, {folder});
}

TEST_F(Options, TheInputIsNeverWrittenUnderAnyName) {
  ok("ln -s data symbolic && ln data hard && ln -s . here");
  for (const std::string name : {"data", "./data", "symbolic", "hard", "here/data"}) {
    refused(2, "aes_cluster --input data --force --output " + name, {name});
    refused(2, "aes_cluster --input data --force --timings " + name, {name});
  }
  refused(2, mpirun(2) + "aes_cluster --input symbolic --force --output hard", {"hard"});
  refused(2, "aes_cluster --input data --force --output x --timings ./x", {"x"});
  ok("aes_cluster --input data");
  refused(2, "aes_cluster verify --input data.enc --against data --force --timings hard", {"hard"});
}

TEST_F(Options, AMissingFolderIsNamedBeforeAnyWork) {
  refused(1, "aes_cluster --input data --output absent/x", {"absent", "No such file"});
  refused(1, "aes_cluster --input data --timings absent/t.h5", {"absent", "No such file"});
}

TEST_F(Options, ANameCannotBreakTheMessageLine) {
  const Outcome outcome = refused(1, "aes_cluster --input $'two\\nlines\\e[2J'", {"two", "lines"});
  EXPECT_FALSE(outcome.says("\x1b"));
}

}  // namespace
}  // namespace aes_cluster::test
