#include "harness/transcript.hpp"

namespace aes_cluster::test {
namespace {

// Two ranks in folders of their own stand for two nodes: one relative path names two files.
class NodeLocal : public Transcript {
 protected:
  NodeLocal() {
    make_key();
    make_file("node0/data", mib);
    ok("mkdir node1 shared");
  }

  static std::string on_two_nodes(const std::string& arguments) {
    const std::string rank = " aes_cluster --no-timings --fragment-size 64K --json " + arguments;
    return "mpirun -n 1 -wdir \"$PWD/node0\"" + rank + " : -n 1 -wdir \"$PWD/node1\"" + rank;
  }

  void check_first_node_does_it(const std::string& paths, const std::string& named,
                                const std::string& output) {
    for (const std::string io : {"posix", "mpiio"})
      refused(1, on_two_nodes(paths + " --io " + io), {named, "scatter"});
    const Outcome alone = ok(on_two_nodes(paths));
    EXPECT_EQ(alone.text("io"), "posix");
    EXPECT_EQ(alone.number("working_ranks"), 1);
    EXPECT_TRUE(alone.says("1 of 2 ranks")) << alone.transcript();
    check_decrypts(output, "node0/data");
    EXPECT_EQ(ok(on_two_nodes(paths + " --io scatter --force")).number("working_ranks"), 2);
    check_decrypts(output, "node0/data");
  }

  void check_other_data_is_refused() {
    ok("aes_cluster --input node0/data --output shared/sealed");
    for (const std::string io : {"auto", "posix", "mpiio", "scatter"})
      refused(2, on_two_nodes("--input data --output ../shared/out --io " + io), {"data", "something else"});
    refused(2, on_two_nodes("verify --input ../shared/sealed --against data"), {"data", "something else"});
  }
};

TEST_F(NodeLocal, AnInputOnTheFirstNodeAlone) {
  check_first_node_does_it("--input data --output ../shared/out", "data", "shared/out");
}

TEST_F(NodeLocal, AnEmptyFolderHoldsNoData) {
  ok("mkdir node0/tree node1/tree && cp node0/data node0/tree");
  ok(on_two_nodes("--input tree --output ../shared/out"));
  check_decrypts("shared/out/data.enc", "node0/data");
  ok("rm -r shared/out && mv node0/tree/data node1/tree");
  refused(2, on_two_nodes("--input tree --output ../shared/out"), {"tree", "something else"});
}

TEST_F(NodeLocal, AnotherInputOfTheSameSizeAndTime) {
  make_file("node1/data", mib);
  ok("touch -r node0/data node1/data");
  check_other_data_is_refused();
}

TEST_F(NodeLocal, AStaleCopyThatDiffersByOneBit) {
  ok("cp node0/data node1/data");
  flip_bit("node1/data", 9 * 64 * kib + 12345);
  ok("touch -r node0/data node1/data");
  check_other_data_is_refused();
}

TEST_F(NodeLocal, EachNodesOwnCiphertextIsNotRekeyedOrRewrappedOnOne) {
  ok("for node in node0 node1; do aes_cluster --input node0/data --output $node/sealed; done");
  refused(2, on_two_nodes("rekey --input sealed --output new --new-key-file ../key"), {"something else"});
  refused(2,
          "mpirun -n 1 -wdir node0 aes_cluster rewrap --input sealed --passphrase : "
          "-n 1 -wdir node1 aes_cluster rewrap --input sealed --passphrase",
          {"something else"});
}

TEST_F(NodeLocal, PerNodeRefusesWhatCannotBeEachNodesOwn) {
  refused(2, "aes_cluster --per-node --input - --output out </dev/null", {"--input", "standard input"});
  refused(2, "aes_cluster --per-node --input node0/data --output -", {"--output", "standard"});
  refused(2, "aes_cluster --per-node --input node0/data --format raw --iv " + std::string(32, '0'),
          {"one IV"});
}

TEST_F(NodeLocal, EveryMarkStandsForTheHost) {
  ok("aes_cluster --input node0/data --output '{node}-{node}.enc' --per-node");
  ok("aes_cluster verify --input \"$(uname -n)-$(uname -n).enc\" --against node0/data");
}

TEST_F(NodeLocal, AnOutputFolderOnEachNode) {
  check_first_node_does_it("--input ../node0/data --output out", "out", "node0/out");
  EXPECT_TRUE(files("node1").empty());
}

}  // namespace
}  // namespace aes_cluster::test
