#include "harness/compressing.hpp"

namespace aes_cluster::test {
namespace {

class GpuCompressing : public Compressing {
 protected:
  void SetUp() override {
    if (run("nvidia-smi -L | grep GPU").status != 0) GTEST_SKIP() << "no GPU here";
    if (run("aes_cluster info | grep 'nvCOMP [0-9]'").status != 0) GTEST_SKIP() << "no nvCOMP here";
  }

  void check_compresses(const std::string& command) {
    SCOPED_TRACE(command);
    const Outcome outcome = ok(command + " --compress --backend gpu --json");
    EXPECT_EQ(outcome.text("compressor"), "nvcomp");
    EXPECT_LT(outcome.number("compressed_bytes"), outcome.number("bytes") * 0.7);
  }
};

TEST_F(GpuCompressing, TakesFilesPartsAndPipesOnAnyRanks) {
  for (const std::uint64_t size : {slab_size, 9 * slab_size + 12345}) {
    make_text("data", size);
    for (const std::string& command :
         {"aes_cluster --input data --verify" + direct_modes,
          mpirun(3) + "aes_cluster --input data --split 3M",
          std::string("cat data | aes_cluster --input - --output data.enc --verify")}) {
      check_compresses(command);
      ok("aes_cluster verify --input data.enc* --against data && rm -r data.enc*");
    }
  }
  ok("aes_cluster --input data --compress --backend gpu --output - | aes_cluster decrypt --input - --output "
     "- | cmp - data");
}

TEST_F(GpuCompressing, TakesTreesAndPacks) {
  make_tree();
  check_compresses("aes_cluster --input tree");
  check_restores("tree.enc");
  if (run("aes_cluster --input tree --pack --dry-run").says("no libarchive")) return;
  check_compresses("aes_cluster --input tree --pack");
  check_restores("tree.tar.enc", "--unpack");
}

TEST_F(GpuCompressing, ResumesWhatItBeganAndSoDoTheCores) {
  make_text("data", 12 * slab_size + 1);
  for (const std::string backend : {"gpu", "cpu"}) {
    fails(
        75,
        with_fault("call=write file=partial after=1 signal=15") +
            "aes_cluster --input data --compress --backend gpu --streams 3 --threads 1 --write-mode pwrite");
    EXPECT_GT(ok("aes_cluster --input data --compress --resume --json --backend " + backend)
                  .number("resumed_bytes"),
              0);
    ok("aes_cluster verify --input data.enc --against data && rm data.enc");
  }
}

TEST_F(GpuCompressing, LosesOnlyTheFrameThatIsDamaged) {
  make_text("data", 2 * slab_size);
  check_compresses("aes_cluster --input data");
  flip_bit("data.enc", chunk_offset(2) + 9);
  EXPECT_EQ(fails(4, "aes_cluster verify --input data.enc").lines("damaged: "), Words{"0:262144"});
}

TEST_F(GpuCompressing, HardlyGrowsWhatDoesNotShrink) {
  make_file("data", 6 * slab_size);
  ok("aes_cluster --input data --compress --backend gpu --verify");
  EXPECT_LT(size_of("data.enc"), 6 * slab_size * 1005 / 1000);
}

}  // namespace
}  // namespace aes_cluster::test
