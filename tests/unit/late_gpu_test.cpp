// A GPU that joins a job which the cores have begun. The judges here do not go by the clock.

#include <thread>

#include "jobs.hpp"

namespace aes_cluster {
namespace {

template <GpuRole Role>
GpuRole always(const Pace& /*pace*/, const Circumstances& /*circumstances*/) {
  return Role;
}

class LateGpus : public Jobs {
 protected:
  // With one thread and this role, the GPU joins after the fourth fragment.
  LateGpus() {
    spec_.engine.backend = Backend::automatic;
    spec_.engine.lanes.threads = 1;
    spec_.engine.judge = always<GpuRole::helps>;
  }

  void check_on_the_cpu(const char* sealed, const char* original) {
    const Backend backend = std::exchange(spec_.engine.backend, Backend::cpu);
    const std::uint64_t split = std::exchange(spec_.output.split_bytes, 0);
    EXPECT_TRUE(run(Operation::verify, sealed, original).failures.empty());
    spec_.engine.backend = backend;
    spec_.output.split_bytes = split;
  }

  // It must be the same for a GPU that is chosen before the work, as it is for a large job without overlap.
  void check_that_the_cores_go_on(const char* cause) {
    for (const bool late : {true, false}) {
      spec_.engine.lanes.overlap = late;
      if (!late) std::filesystem::resize_file(folder_ / "data", 256 * mib);
      const JobResult result = run(Operation::encrypt, "data", "sealed");
      EXPECT_EQ(result.backend, "cpu");
      EXPECT_NE(result.gpu_failure.find(cause), std::string::npos) << result.gpu_failure;
      EXPECT_EQ(gpus_.tasks, 0U);
      check_on_the_cpu("sealed", "data");
      std::filesystem::remove(folder_ / "sealed");
    }
    spec_.engine.backend = Backend::gpu;
    EXPECT_THROW(run(Operation::encrypt, "data", "sealed"), Error);
  }
};

TEST_F(LateGpus, AreNotLookedForInAShortJob) {
  spec_.engine.judge = gpu_role;
  EXPECT_EQ(run(Operation::encrypt, "data", "sealed").backend, "cpu");
  EXPECT_EQ(gpus_.looks, 0U);
}

TEST_F(LateGpus, FinishAFilePartsAndATree) {
  std::filesystem::create_directory(folder_ / "tree");
  std::filesystem::copy(folder_ / "data", folder_ / "tree/data");
  spec_.storage.read_mode = ReadMode::mapped;
  const JobResult result = run(Operation::encrypt, "data", "sealed");
  EXPECT_EQ(result.backend, "mixed");
  EXPECT_EQ(result.device, "pretend GPU");
  EXPECT_EQ(gpus_.tasks, 33U - 4);
  check_on_the_cpu("sealed", "data");
  EXPECT_EQ(run(Operation::decrypt, "sealed", "back").backend, "mixed");
  check_on_the_cpu("sealed", "back");
  EXPECT_EQ(run(Operation::encrypt, "tree", "tree.enc").backend, "mixed");
  check_on_the_cpu("tree.enc", "tree");
  spec_.output.split_bytes = 300 * kib;
  EXPECT_EQ(run(Operation::encrypt, "data", "split").backend, "mixed");
  check_on_the_cpu("split.parts", "data");
}

TEST_F(LateGpus, JoinAResumedJob) {
  spec_.output.sync = true;
  spec_.checkpoint_seconds = 0;
  gpus_.sabotage = [](const Task& task, ConstBytes /*input*/, Bytes /*output*/, RangeSet& /*damaged*/) {
    if (task.fragment == 20) throw Error(ExitCode::failure, "it fell off the bus");
  };
  EXPECT_ERROR(run(Operation::encrypt, "data", "sealed"), 1, "fell off the bus");
  gpus_.sabotage = {};
  spec_.output.resume = true;
  const JobResult result = run(Operation::encrypt, "data", "sealed");
  EXPECT_GT(result.resumed_bytes, 0U);
  EXPECT_EQ(result.backend, "mixed");
  spec_.output.resume = false;
  check_on_the_cpu("sealed", "data");
}

// The GPU starts on a thread of its own, so the pipe is fed until it has worked.
TEST_F(LateGpus, JoinAPipeWhileTheCoresGoOn) {
  ASSERT_EQ(mkfifo((folder_ / "pipe").c_str(), 0600), 0);
  spec_.engine.lanes = {.threads = 2};  // the two kinds of lane then take their own sizes of fragment
  for (const GpuJudge judge : {always<GpuRole::helps>, always<GpuRole::takes_over>}) {
    spec_.engine.judge = judge;
    gpus_.tasks = 0;
    std::jthread feeder([&] {
      const File pipe(open((folder_ / "pipe").c_str(), O_WRONLY | O_CLOEXEC), "pipe");
      const File copy = File::open(folder_ / "data", O_WRONLY | O_TRUNC);
      for (std::uint64_t i = 0; gpus_.tasks < 5 && i < 1000; ++i) {
        const Buffer bytes = seeded_bytes(500'000, i);
        copy.write_at(i * bytes.size(), bytes);
        ASSERT_EQ(write(pipe.descriptor(), bytes.data(), bytes.size()), 500'000);
      }
    });
    EXPECT_EQ(run(Operation::encrypt, "pipe", "sealed").backend, "mixed");
    feeder.join();
    check_on_the_cpu("sealed", "data");
    std::filesystem::remove(folder_ / "sealed");
  }
}

TEST_F(LateGpus, LeaveTheJobToTheCoresIfThereIsNone) {
  gpus_.present = false;
  const JobResult result = run(Operation::encrypt, "data", "sealed");
  EXPECT_EQ(gpus_.looks, 1U);
  EXPECT_EQ(result.backend, "cpu");
  EXPECT_EQ(result.gpu_failure, "");
  check_on_the_cpu("sealed", "data");
}

TEST_F(LateGpus, GetNoDataIfTheyFailTheirKnownAnswers) {
  gpus_.sabotage = [](const Task& /*task*/, ConstBytes /*input*/, Bytes output, RangeSet& /*damaged*/) {
    output[0] ^= 1;
  };
  check_that_the_cores_go_on("known-answer test");
}

TEST_F(LateGpus, LeaveTheJobToTheCoresIfTheirLanesGetNoBuffers) {
  gpus_.most_buffer_bytes = 100 * kib;  // enough for the known answers
  check_that_the_cores_go_on("memory");
}

TEST_F(LateGpus, LeaveTheJobToTheCoresIfTheyAreBusy) {
  gpus_.busy = true;
  check_that_the_cores_go_on("it is busy");
}

TEST_F(LateGpus, LeaveTheJobToTheCoresIfTheDriverFails) {
  gpus_.driver_fails = true;
  check_that_the_cores_go_on("the driver is too old");
}

TEST_F(LateGpus, FailTheJobIfTheyGoWrongLater) {
  gpus_.sabotage = [](const Task& task, ConstBytes /*input*/, Bytes output, RangeSet& /*damaged*/) {
    if (task.fragment == 9) std::ranges::fill(output, 0);
  };
  EXPECT_ERROR(run(Operation::encrypt, "data", "sealed"), 1, "computed a wrong result");
  EXPECT_EQ(names(), (std::set<std::string>{"data", "key"}));
}

}  // namespace
}  // namespace aes_cluster
