// How a job that compresses uses its GPU, and does without it.

#include "engine/checked_engine.hpp"
#include "jobs.hpp"

namespace aes_cluster {
namespace {

class CompressingGpus : public Jobs {
 protected:
  CompressingGpus() {
    spec_.compression.wanted = true;
    spec_.engine.lanes = {.streams = 2, .threads = 2};
    write_data({true, true, true, true, true}, 1000);
  }

  // A slab of text for each that shrinks, one of noise for each other, and then some more bytes.
  void write_data(const std::vector<bool>& shrinks, std::uint64_t more) {
    std::string data;
    for (const bool is_text : shrinks) {
      const std::vector<std::uint8_t> piece =
          seeded_bytes(is_text ? 1000 : slab_bytes, narrow<unsigned>(data.size() / mib));
      const std::size_t end = data.size() + slab_bytes;
      while (data.size() < end) data += text_of(piece);
      data.resize(end);
    }
    data.append(more, 'x');
    write_whole(folder_ / "data", bytes_of(data), 0600, {.replace = true, .durable = false});
  }

  JobResult compress_and_check() {
    JobResult result = run(Operation::encrypt, "data", "sealed");
    const CompressionSpec compression = std::exchange(spec_.compression, {});
    EXPECT_TRUE(run(Operation::verify, "sealed", "data").failures.empty());
    spec_.compression = compression;
    std::filesystem::remove(folder_ / "sealed");
    return result;
  }

  void check_that_the_cores_go_on(const char* cause) {
    const JobResult result = compress_and_check();
    EXPECT_EQ(result.backend, "cpu");
    EXPECT_NE(result.gpu_failure.find(cause), std::string::npos) << result.gpu_failure;
    EXPECT_LT(result.compressed_bytes, result.bytes / 10);
  }
};

TEST_F(CompressingGpus, TakeEveryFullSlab) {
  const JobResult result = compress_and_check();
  EXPECT_EQ(result.backend, "gpu");
  EXPECT_EQ(result.device, "pretend GPU");
  EXPECT_EQ(result.gpu_failure, "");
  EXPECT_EQ(gpus_.compressed_slabs, 5U);
}

TEST_F(CompressingGpus, AreNotUsedInAShortJobOrAtAGivenLevel) {
  spec_.engine.backend = Backend::automatic;
  EXPECT_EQ(compress_and_check().backend, "cpu");
  EXPECT_EQ(gpus_.looks, 0U);
  spec_.engine.backend = Backend::gpu;
  spec_.compression.level = 1;
  EXPECT_EQ(compress_and_check().backend, "cpu");
  EXPECT_EQ(gpus_.compressed_slabs, 0U);
}

TEST_F(CompressingGpus, LeaveTheWorkToTheCoresWithoutNvcomp) {
  gpus_.has_nvcomp = false;
  check_that_the_cores_go_on("nvCOMP");
}

TEST_F(CompressingGpus, LeaveTheWorkToTheCoresWithoutTheMemory) {
  gpus_.room_for_compressors = 0;
  check_that_the_cores_go_on("out of memory");
}

TEST_F(CompressingGpus, WorkOnFewerLanesWithLittleMemory) {
  gpus_.room_for_compressors = 1;
  const JobResult result = compress_and_check();
  EXPECT_EQ(result.gpu_failure, "");
  EXPECT_EQ(result.tuning.streams, 1U);
}

TEST_F(CompressingGpus, MustBeThereIfAskedFor) {
  gpus_.present = false;
  EXPECT_THROW(run(Operation::encrypt, "data", "sealed"), Error);
  EXPECT_FALSE(names().contains("sealed"));
}

TEST_F(CompressingGpus, AreSparedWhatDoesNotShrinkUntilItDoesAgain) {
  spec_.engine.lanes.overlap = false;
  // A batch is of one file. After the first, samples show that one slab need not be tried.
  std::filesystem::create_directory(folder_ / "tree");
  write_data({false, false, false, false}, 0);
  std::filesystem::rename(folder_ / "data", folder_ / "tree/a");
  write_data({false, false, true, true}, 0);
  std::filesystem::rename(folder_ / "data", folder_ / "tree/b");
  EXPECT_EQ(run(Operation::encrypt, "tree", "tree.enc").backend, "gpu");
  EXPECT_EQ(gpus_.compressed_slabs, 4U + 3);
  spec_.compression = {};
  EXPECT_TRUE(run(Operation::verify, "tree.enc", "tree").failures.empty());
}

TEST_F(CompressingGpus, SealNothingOfABatchWithAWrongFrame) {
  gpus_.check_frames = [](Range /*slabs*/) { throw wrong_result_error("pretend GPU", "in a frame"); };
  EXPECT_THROW(run(Operation::encrypt, "data", "sealed"), Error);
  EXPECT_EQ(gpus_.tasks, 0U);
  EXPECT_FALSE(names().contains("sealed"));
}

}  // namespace
}  // namespace aes_cluster
