// What --per-node --resume makes of an output that is there already. One node is enough to show it;
// tests/cluster has several.

#include <map>

#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

class FinishedNode : public Transcript {
 protected:
  FinishedNode() {
    make_key();
    make_file("data/file", 3 * mib);
    ok("for name in me other; do age-keygen -o $name.txt && age-keygen -y $name.txt >$name.pub; done");
  }

  static std::string job(const std::string& arguments) {
    return "aes_cluster " + arguments + " --per-node --no-timings";
  }

  // As if another node had failed: the run ends before it removes this node's record.
  void finish_for_recipients(const std::string& arguments) {
    run(with_fault("call=sync when=out.aes_cluster-finished signal=9") + job(arguments + for_me));
    ASSERT_TRUE(exists("out.aes_cluster-finished"));
  }

  void check_does_not_pass(const std::string& arguments, const std::string& cause) {
    lists(1, job(arguments + " --resume"), {"already exists", cause});
  }

  static inline const std::string for_me = " --recipients-file me.pub";
};

TEST_F(FinishedNode, MustHaveTheFormThatWasAskedFor) {
  const std::string cause = "another choice of";
  ok(job("--input data --output tree"));
  ok(job("--input data --output pack --pack"));
  ok(job("--input data --output cut --pack --split 1M"));
  ok(job("decrypt --input pack --output tar"));
  ok(job("decrypt --input pack --output folder --unpack"));
  check_does_not_pass("--input data --output tree --pack", cause);
  check_does_not_pass("--input data --output pack", cause);
  check_does_not_pass("--input data --output pack --update", cause);
  check_does_not_pass("--input data --output cut --pack --split 2M", cause);
  check_does_not_pass("--input data --output cut --pack --split 512K", cause);
  check_does_not_pass("decrypt --input pack --output tar --unpack", cause);
  check_does_not_pass("decrypt --input pack --output folder", cause);
  for (const char* same :
       {"--input data --output tree", "--input data --output pack --pack",
        "--input data --output cut --pack --split 1M", "decrypt --input pack --output tar",
        "decrypt --input pack --output folder --unpack", "decrypt --input cut.parts --output tar"}) {
    EXPECT_TRUE(ok(job(same) + " --resume").says("has been verified")) << same;
  }
}

TEST_F(FinishedNode, MustBeForThoseWhoWereNamed) {
  environment["AES_CLUSTER_IDENTITY"] = "me.txt";
  ok(job("--input data/file --output keyed"));
  check_does_not_pass("--input data/file --output keyed" + for_me, "whom it is for");
  finish_for_recipients("--input data/file --output out");
  check_does_not_pass("--input data/file --output out --recipients-file other.pub", "other recipients");
  check_does_not_pass("--input data/file --output out", "key");
  ok(job("--input data/file --output out --resume" + for_me));
  EXPECT_FALSE(exists("out.aes_cluster-finished"));
}

TEST_F(FinishedNode, KeepsItsRecordUntilTheEnvelopeIsSound) {
  for (const auto& [arguments, envelope] :
       std::map<std::string, std::string>{{"--input data/file --output out", "out.key.age"},
                                          {"--input data --output out", "out/aes_cluster.key.age"},
                                          {"--input data --output out --envelope apart", "apart"}}) {
    finish_for_recipients(arguments);
    const std::string sound = read(envelope);
    write(envelope, "");
    lists(1, job(arguments + for_me + " --resume"), {envelope, "has changed", "move it away"});
    EXPECT_TRUE(exists("out.aes_cluster-finished"));
    ok("rm " + envelope);
    EXPECT_TRUE(ok(job(arguments + for_me + " --resume")).says("written again"));
    EXPECT_EQ(read(envelope), sound);
    ok("aes_cluster verify --input out --identity me.txt --envelope " + envelope);
    ok("rm -r " + envelope + " out");
  }
}

TEST_F(FinishedNode, GetsAHintThatWorks) {
  ok(job("--input data --output out"));
  lists(1, job("--input data --output out"), {"--resume verifies it"});
  make_file("data/new", 1);
  check_does_not_pass("--input data --output out", "--update");
  ok(job("--input data --output out --update"));
}

TEST_F(FinishedNode, AnEmptyFolderDrawsAWarning) {
  ok("mkdir empty");
  EXPECT_TRUE(ok(job("--input empty")).says("empty has no files"));
}

TEST_F(FinishedNode, TheNodeMarkIsNeverLeftInANewName) {
  refused(2, "aes_cluster --input data --output 'out.{node}'", {"--output", "--per-node"});
  refused(2, "aes_cluster verify --input 'out.{node}'", {"--input", "--per-node"});
  refused(2, "aes_cluster --per-node --input data --timings 'log.{node}.h5'", {"--timings", "{node}"});
  make_file("{node}/file", 1);
  ok("aes_cluster --input '{node}/file' --output '{node}/file.enc'");
}

}  // namespace
}  // namespace aes_cluster::test
