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

  void check_only_scatter_serves(const std::string& paths, const std::string& named,
                                 const std::string& output) {
    for (const std::string io : {"posix", "mpiio"})
      refused(1, on_two_nodes(paths + " --io " + io), {named, "scatter"});
    EXPECT_EQ(ok(on_two_nodes(paths)).text("io"), "scatter");
    check_decrypts(output, "node0/data");
  }
};

TEST_F(NodeLocal, AnInputOnTheFirstNodeAlone) {
  check_only_scatter_serves("--input data --output ../shared/out", "data", "shared/out");
}

TEST_F(NodeLocal, AnotherInputOfTheSameSizeAndTime) {
  make_file("node1/data", mib);
  ok("touch -r node0/data node1/data");
  check_only_scatter_serves("--input data --output ../shared/out", "data", "shared/out");
}

TEST_F(NodeLocal, AStaleCopyThatDiffersByOneBit) {
  ok("cp node0/data node1/data");
  flip_bit("node1/data", 9 * 64 * kib + 12345);
  ok("touch -r node0/data node1/data");
  check_only_scatter_serves("--input data --output ../shared/out", "data", "shared/out");
}

TEST_F(NodeLocal, AnOutputFolderOnEachNode) {
  check_only_scatter_serves("--input ../node0/data --output out", "out", "node0/out");
  EXPECT_TRUE(files("node1").empty());
}

}  // namespace
}  // namespace aes_cluster::test
