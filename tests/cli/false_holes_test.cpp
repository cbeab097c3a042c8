// A file system may report a hole where there is data.

#include "harness/destination.hpp"

namespace aes_cluster::test {
namespace {

class FalseHoles : public Destination {
 protected:
  FalseHoles() {
    ok("mkdir there/data && truncate -s 9000001 there/data/image");
    write_at("there/data/image", 5 * mib + 100, read("data").substr(0, 1200000));
    write_at("there/data/image", 9000000, "!");
  }

  // Neither the size nor the time shows it.
  void fill_a_hole_of(const std::string& name) {
    ok("touch -r " + name + " ../time");
    write_at(name, mib + 1, "x");
    ok("touch -r ../time " + name);
  }

  const std::string pack = "aes_cluster --input there/data --pack --output data.tar.enc";
  const std::string unpack = "aes_cluster decrypt --input data.tar.enc --unpack --output there/back";
};

TEST_F(FalseHoles, CostAPackNoDataAndTheRealOnesStay) {
  stand_in("false-holes");
  ok(pack + " && " + unpack + " && cmp there/data/image there/back/image");
  EXPECT_LT(read("data.tar.enc").size(), 1300000U);
}

TEST_F(FalseHoles, AreNotLookedForInADryRun) {
  const std::string unreadable = with_fault("call=read file=image errno=5 after=1000");
  ok(unreadable + pack + " --dry-run");
  ok("rm there/data/image && truncate -s 9M there/data/image");
  lists(1, unreadable + pack, {"there/data/image", "Input/output error"});
}

TEST_F(FalseHoles, HideNoDifferenceFromVerify) {
  ok(pack);
  stand_in("false-holes");
  const std::string verify = "aes_cluster verify --input data.tar.enc --against there/data";
  ok(verify);
  fill_a_hole_of("there/data/image");
  for (const int ranks : {1, 2})
    lists(4, mpirun(ranks) + verify, {"there/data/image at byte " + to_string(mib + 1)});
}

TEST_F(FalseHoles, HideNoDifferenceInAFileThatARestoreFinds) {
  write("list", "image\n");
  ok(pack + " && " + unpack);
  stand_in("false-holes");
  ok(unpack + " --files-from list");
  fill_a_hole_of("there/back/image");
  const Outcome again = run(unpack + " --files-from list");
  EXPECT_TRUE(again.status != 0 && again.says("there/back/image")) << again.transcript();
}

}  // namespace
}  // namespace aes_cluster::test
