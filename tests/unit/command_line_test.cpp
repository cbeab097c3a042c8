// How the words of a command line become a job, and which are refused.

#include <map>

#include "typed.hpp"

namespace aes_cluster {
namespace {

TEST(CommandLines, MayHaveTheCommandAnywhereOrLeaveItOut) {
  for (const auto& [line, operation] : {std::pair("--input a --output b", Operation::encrypt),
                                        {"--input a encrypt --output b", Operation::encrypt},
                                        {"--input a --output b decrypt", Operation::decrypt},
                                        {"--quiet verify --input a --against b", Operation::verify}}) {
    const JobSpec spec = job_of(line);
    EXPECT_EQ(spec.operation, operation) << line;
    EXPECT_EQ(spec.input.path, "a") << line;
    EXPECT_EQ(operation == Operation::verify ? spec.input.against : spec.output.path, "b") << line;
  }
  EXPECT_EQ(std::get<std::string>(parse_command_line({"--help", "--quiet", "decrypt"})),
            std::get<std::string>(parse_command_line({"decrypt", "--help"})));
}

TEST(CommandLines, GiveAValueAsItWasTyped) {
  const JobSpec spec = job_of("--input decrypt");
  EXPECT_EQ(spec.operation, Operation::encrypt);
  EXPECT_EQ(spec.output.path, "decrypt.enc");
  for (const std::string name : {"info", "-x", "--", "--unknown", "--help", "++", "a=b", ":a", "[a,b]"}) {
    EXPECT_EQ(job_of("--input data --output " + name).output.path, name);
    EXPECT_EQ(job_of("--input data --output=" + name).output.path, name);
  }
}

TEST(CommandLines, TakeAPathAfterACommand) {
  for (const char* words : {"decrypt a.enc -o b", "decrypt -o b a.enc", "decrypt -i a.enc --output b",
                            "-o b decrypt --force a.enc", "decrypt -o b -- a.enc"}) {
    const JobSpec spec = job_of(words);
    EXPECT_EQ(spec.operation, Operation::decrypt) << words;
    EXPECT_EQ(spec.input.path, "a.enc") << words;
    EXPECT_EQ(spec.output.path, "b") << words;
  }
  EXPECT_EQ(job_of("encrypt - -o b").input.path, "-");
  EXPECT_EQ(job_of("encrypt list").input.path, "list");
  EXPECT_EQ(job_of("encrypt -- --force").output.path, "--force.enc");
  EXPECT_EQ(job_of("-i data --context -output").keys.format.context, "-output");
  for (const char* words : {"encrypt a b", "encrypt a -i b", "encrypt a -i a", "decrpt a", "keygen a",
                            "encrypt -x", "encrypt -o -i a", "encrypt -ia"}) {
    SCOPED_TRACE(words);
    EXPECT_MISTAKE(job_of(words), "");
  }
}

TEST(CommandLines, NeedSomethingAfterAnEqualsSign) {
  for (const char* words : {"--context", "empty", "write --context ''"})
    EXPECT_MISTAKE(job_of("--input data --context= encrypt"), words);
  for (const char* words : {"--output", "empty"})
    EXPECT_MISTAKE(job_of("--input data --output= --force"), words);
  EXPECT_EQ(job_of(parsed({"--input", "data", "--context", "", "encrypt"})).keys.format.context, "");
}

TEST(CommandLines, MayRepeatAnOptionWithTheSameValue) {
  EXPECT_EQ(job_of("--input data --force --input=data --force").input.path, "data");
  EXPECT_MISTAKE(job_of("--input data --force --input other"), "--input: given twice");
}

TEST(CommandLines, TakeNoWordThatMeansNothing) {
  for (const std::string words :
       {"--", "-- encrypt", "encrypt ++", "-", "Encrypt", "encrypt encrypt", "--inp", "--command=info",
        "--force=", "--force=false", "--help --unknown", "--version x"}) {
    SCOPED_TRACE(words);
    EXPECT_MISTAKE(parse_command_line(words_of("--input data " + words)), "");
  }
  EXPECT_MISTAKE(parse_command_line({"--input", "data", ""}), "");
}

TEST(CommandLines, HaveTheirMistakesNamed) {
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
      {"--update --no-sync", "--no-sync"},
      {"--delete", "needs --update"},
      {"--timings t.h5 --no-timings", "timings"},
      {"--json --output -", "--output -"},
  };
  for (const auto& mistake : mistakes) {
    SCOPED_TRACE(mistake.first);
    EXPECT_MISTAKE(job_of("--input data " + mistake.first), mistake.second);
  }
  EXPECT_MISTAKE(job_of("encrypt"), "--input");
  EXPECT_MISTAKE(job_of("decrypt --input data"), "--output");
}

}  // namespace
}  // namespace aes_cluster
