#include "job/job.hpp"

#include <set>

#include "io/publish.hpp"
#include "pretend_gpu.hpp"
#include "support.hpp"

namespace aes_cluster {
namespace {

// Whole jobs in this process, on several threads and a pretend GPU.
class Jobs : public testing::Test {
 protected:
  Jobs() {
    std::filesystem::create_directory(folder_);
    write_whole(folder_ / "key", bytes_of(std::string(64, 'a')), 0600, {.durable = false});
    write_whole(folder_ / "data", seeded_bytes(2 * mib + 77, 9), 0600, {.durable = false});
  }
  ~Jobs() override { std::filesystem::remove_all(folder_); }

  void run(Operation operation, const char* input, const char* other) const {
    JobSpec spec;
    spec.operation = operation;
    spec.input.path = folder_ / input;
    (operation == Operation::verify ? spec.input.against : spec.output.path) = folder_ / other;
    spec.key_file = folder_ / "key";
    spec.engine.backend = Backend::gpu;
    spec.engine.lanes.fragment_bytes = 64 * kib;
    spec.engine.lanes.threads = 4;
    spec.output.sync = false;
    Communicator communicator({});
    Team team(communicator);
    Console console(false);
    EXPECT_TRUE(run_job(spec, team, console, gpus_).failures.empty());
  }

  [[nodiscard]] std::set<std::string> names() const {
    const std::vector<std::string> all = names_in(folder_);
    return {all.begin(), all.end()};
  }

  PretendGpus gpus_;
  const Path folder_ = std::filesystem::temp_directory_path() / ("aes_cluster-test-" + new_id());
};

// Its tags are right for what it wrote, so the file would verify.
void wrong_keystream_in_fragment_9(const Task& task, ConstBytes input, Bytes output, RangeSet& /*damaged*/) {
  if (task.fragment != 9) return;
  Buffer shifted(input.begin(), input.end());
  for (std::uint8_t& byte : shifted) byte ^= 0x40;
  run_on_cpu(task, shifted, output);
}

TEST_F(Jobs, RoundTripOnASoundGpu) {
  run(Operation::encrypt, "data", "sealed");
  run(Operation::decrypt, "sealed", "back");
  run(Operation::verify, "sealed", "back");
  EXPECT_EQ(error_of([&] { run(Operation::verify, "sealed", "data"); }), "no error");
  EXPECT_EQ(names(), (std::set<std::string>{"back", "data", "key", "sealed"}));
}

TEST_F(Jobs, AWrongKeystreamFailsTheJobAndPublishesNothing) {
  gpus_.sabotage = wrong_keystream_in_fragment_9;
  EXPECT_ERROR(run(Operation::encrypt, "data", "sealed"), 1, "data: pretend GPU computed a wrong result");
  EXPECT_EQ(names(), (std::set<std::string>{"data", "key"}));
}

TEST_F(Jobs, AWrongKeystreamFailsAWholeTree) {
  std::filesystem::create_directory(folder_ / "tree");
  std::filesystem::rename(folder_ / "data", folder_ / "tree/data");
  gpus_.sabotage = wrong_keystream_in_fragment_9;
  EXPECT_ERROR(run(Operation::encrypt, "tree", "sealed"), 1, "computed a wrong result");
  EXPECT_EQ(names(), (std::set<std::string>{"key", "tree"}));
}

TEST_F(Jobs, WrongPlaintextFailsTheJobAndPublishesNothing) {
  run(Operation::encrypt, "data", "sealed");
  gpus_.sabotage = [](const Task& task, ConstBytes /*input*/, Bytes output, RangeSet& /*damaged*/) {
    if (task.last && task.fragment != no_fragment) output.back() ^= 1;
  };
  EXPECT_ERROR(run(Operation::decrypt, "sealed", "back"), 1, "computed a wrong result");
  EXPECT_EQ(names(), (std::set<std::string>{"data", "key", "sealed"}));
}

TEST_F(Jobs, AGpuThatIsAlwaysWrongNeverStarts) {
  gpus_.sabotage = [](const Task& /*task*/, ConstBytes /*input*/, Bytes output, RangeSet& /*damaged*/) {
    output[0] ^= 1;
  };
  EXPECT_ERROR(run(Operation::encrypt, "data", "sealed"), 1, "known-answer test");
  EXPECT_EQ(names(), (std::set<std::string>{"data", "key"}));
}

TEST_F(Jobs, AGpuThatAcceptsEveryTagNeverStarts) {
  gpus_.sabotage = [](const Task& /*task*/, ConstBytes /*input*/, Bytes /*output*/, RangeSet& damaged) {
    damaged = {};
  };
  EXPECT_ERROR(run(Operation::encrypt, "data", "sealed"), 1, "known-answer test");
}

TEST_F(Jobs, AFaultyGpuIsNotMistakenForADamagedFile) {
  run(Operation::encrypt, "data", "sealed");
  gpus_.sabotage = [](const Task& task, ConstBytes /*input*/, Bytes /*output*/, RangeSet& damaged) {
    if (task.fragment == 3) damaged.add({task.first_unit + 2, task.first_unit + 3});
  };
  EXPECT_ERROR(run(Operation::verify, "sealed", "data"), 1, "computed a wrong result");
}

}  // namespace
}  // namespace aes_cluster
