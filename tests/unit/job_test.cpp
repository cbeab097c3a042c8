#include "jobs.hpp"

namespace aes_cluster {
namespace {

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

TEST_F(Jobs, ARekeyIsCheckedAgainstOpensslToo) {
  run(Operation::encrypt, "data", "sealed");
  spec_.keys.new_key_file = spec_.keys.key_file;
  spec_.keys.new_context = "new";
  gpus_.sabotage = [](const Task& task, ConstBytes /*input*/, Bytes output, RangeSet& /*damaged*/) {
    if (task.last && task.fragment != no_fragment) output.back() ^= 1;
  };
  EXPECT_ERROR(run(Operation::rekey, "sealed", "resealed"), 1, "computed a wrong result");
  EXPECT_EQ(names(), (std::set<std::string>{"data", "key", "sealed"}));
  gpus_.sabotage = {};
  run(Operation::rekey, "sealed", "resealed");
  spec_.keys.format.context = "new";
  EXPECT_TRUE(run(Operation::verify, "resealed", "data").failures.empty());
}

// One chunk of a fragment is sampled, so of 200 such faults, some are sure to pass that check.
TEST_F(Jobs, ReadingBackFindsAWrongKeystreamThatTheSampleMissed) {
  spec_.output.verifies = true;
  spec_.engine.lanes.fragment_bytes = 2 * mib;
  gpus_.sabotage = [](const Task& task, ConstBytes input, Bytes output, RangeSet& /*damaged*/) {
    if (task.fragment != 0) return;
    Buffer changed(input.begin(), input.end());
    changed[0] ^= 1;
    run_on_cpu(task, changed, output);
  };
  std::string error;
  for (int tries = 0; tries < 200 && !error.starts_with("4: "); ++tries) {
    error = error_of([&] { run(Operation::encrypt, "data", "sealed"); });
    ASSERT_EQ(names(), (std::set<std::string>{"data", "key"})) << error;
  }
  EXPECT_NE(error.find("read back"), std::string::npos) << error;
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

TEST_F(Jobs, VerdictsAloneAreStillCheckedAgainstOpenssl) {
  run(Operation::encrypt, "data", "sealed");
  EXPECT_TRUE(run(Operation::verify, "sealed").failures.empty());
  gpus_.sabotage = [](const Task& task, ConstBytes /*input*/, Bytes /*output*/, RangeSet& damaged) {
    if (task.fragment == 3) damaged.add({task.first_unit + 2, task.first_unit + 3});
  };
  EXPECT_ERROR(run(Operation::verify, "sealed"), 1, "computed a wrong result");
  gpus_.sabotage = wrong_keystream_in_fragment_9;
  EXPECT_ERROR(run(Operation::verify, "sealed"), 1, "computed a wrong result");
  gpus_.sabotage = {};
  File::open(folder_ / "sealed", O_WRONLY).write_at(mib, Buffer(100));
  EXPECT_ERROR(run(Operation::verify, "sealed"), 4, "sealed: ");
}

TEST_F(Jobs, AGpuReadsPinnedLoansOrElseItsBuffers) {
  spec_.storage.read_mode = ReadMode::mapped;
  for (const bool pins : {true, false}) {
    gpus_.can_pin = pins;
    gpus_.lent_tasks = 0;
    run(Operation::encrypt, "data", "sealed");
    EXPECT_EQ(gpus_.lent_tasks, pins ? 33U : 0U);
    run(Operation::verify, "sealed", "data");
    std::filesystem::remove(folder_ / "sealed");
  }
}

TEST_F(Jobs, AWrongKeystreamOnALoanIsStillTheGpusFault) {
  spec_.storage.read_mode = ReadMode::mapped;
  gpus_.sabotage = wrong_keystream_in_fragment_9;
  EXPECT_ERROR(run(Operation::encrypt, "data", "sealed"), 1, "computed a wrong result");
  const File idle_writer = File::open(folder_ / "data", O_WRONLY);
  EXPECT_ERROR(run(Operation::encrypt, "data", "sealed"), 1, "computed a wrong result");
}

// The file is rewritten or cut after the GPU has read it, and before its result is checked.
TEST_F(Jobs, ALoanThatChangesCostsOnlyItsFile) {
  spec_.storage.read_mode = ReadMode::mapped;
  for (const bool shrinks : {false, true}) {
    std::filesystem::create_directory(folder_ / "tree");
    for (const char* name : {"tree/a", "tree/b"}) std::filesystem::copy(folder_ / "data", folder_ / name);
    gpus_.sabotage = [&](const Task& task, ConstBytes /*input*/, Bytes /*output*/, RangeSet& /*damaged*/) {
      if (task.fragment != 9) return;
      const File file = File::open(folder_ / "tree/a", O_WRONLY);
      shrinks ? file.resize(10) : file.write_at(0, Buffer(2 * mib));
    };
    const std::vector<Error> failures = run(Operation::encrypt, "tree", "sealed").failures;
    ASSERT_EQ(failures.size(), 1U);
    EXPECT_EQ(failures[0].kind(), ErrorKind::changed) << failures[0].what();
    EXPECT_EQ(failures[0].path(), folder_ / "tree/a");
    gpus_.sabotage = {};
    run(Operation::verify, "sealed/b.enc", "data");
    for (const std::string& name : names()) {
      if (name != "data" && name != "key") std::filesystem::remove_all(folder_ / name);
    }
  }
}

}  // namespace
}  // namespace aes_cluster
