#include "bench/bench.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sched.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <numeric>

#include "bench/leaks.hpp"
#include "bench/tuner.hpp"
#include "core/error.hpp"
#include "fake_gpu.hpp"
#include "format/task.hpp"

namespace aes_cluster {
namespace {

namespace fs = std::filesystem;
using Texts = std::vector<std::string>;
using Fault = FakeGpu::Fault;

Texts labels_of(const BenchReport& report) {
  Texts labels;
  for (const BenchRow& row : report.rows) labels.push_back(fmt::format("{}/{}", row.name, row.variant));
  return labels;
}

class Bench : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(settings.directory.data()), nullptr);
    folder = settings.directory;
  }
  void TearDown() override { fs::remove_all(folder); }

  void expect_error(ExitCode code, std::string_view words) const {
    try {
      run_bench(settings, gpus);
      ADD_FAILURE() << "no error about " << words;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), code);
      EXPECT_NE(std::string_view(error.what()).find(words), std::string_view::npos) << error.what();
      EXPECT_NE(error.hint(), "");
    }
  }

  template <class Value>
  void expect_refusal(Value BenchSettings::*member, std::type_identity_t<Value> value,
                      std::string_view words) {
    std::swap(settings.*member, value);
    expect_error(ExitCode::usage, words);
    std::swap(settings.*member, value);
  }

  BenchSettings settings{.sizes = {3 * mib + 5},
                         .repeats = 2,
                         .fragment_size = 256 * kib,
                         .streams = 3,
                         .threads = 3,
                         .directory = testing::TempDir() + "bench-XXXXXX"};
  fs::path folder;
  FakeGpu fake_gpu;
  FakeGpus gpus{fake_gpu};
};

TEST_F(Bench, WithoutAGpuRunsTheRestAndSaysSo) {
  fake_gpu.present = false;
  const BenchReport report = run_bench(settings, gpus);
  EXPECT_EQ(labels_of(report),
            (Texts{"AES-256-CTR/1 thread", "AES-256-CTR/3 threads", "AES-256-GCM seal/1 thread",
                   "AES-256-GCM seal/3 threads", "read/3 threads", "copy to one file/3 threads",
                   "copy to a file each/3 threads"}));
  EXPECT_EQ(report.left_out, (Texts{"kernels: no driver", "pipeline: no driver", "designs: no driver"}));
  settings.groups = {"kernels"};
  expect_error(ExitCode::failure, "no driver");
}

TEST_F(Bench, RunsEachKernelInTheModesThatItServes) {
  settings.groups = {"kernels"};
  const BenchReport report = run_bench(settings, gpus);
  EXPECT_EQ(labels_of(report),
            (Texts{"device copy/", "AES-128-CTR/full", "AES-128-CTR/plain", "AES-256-CTR/full",
                   "AES-256-CTR/plain", "AES-256-GCM seal/full", "AES-256-GCM open/full"}));
  EXPECT_EQ(report.left_out, (Texts{"huge, AES-128-CTR: this GPU cannot run it",
                                    "huge, AES-256-CTR: this GPU cannot run it"}));
  EXPECT_DOUBLE_EQ(report.rows.back().share, 0.25);
}

TEST_F(Bench, AutoIsNamedByTheKernelThatRan) {
  settings.groups = {"kernels"};
  settings.kernels = {"auto"};
  EXPECT_EQ(labels_of(run_bench(settings, gpus)),
            (Texts{"device copy/", "AES-128-CTR/full", "AES-256-CTR/full", "AES-256-GCM seal/full",
                   "AES-256-GCM open/full"}));
}

TEST_F(Bench, KernelThatDoesNotAuthenticateHasNoPipeline) {
  settings.groups = {"kernels", "pipeline"};
  settings.kernels = {"plain"};
  const BenchReport report = run_bench(settings, gpus);
  EXPECT_EQ(labels_of(report), (Texts{"device copy/", "AES-128-CTR/plain", "AES-256-CTR/plain",
                                      "PCIe to the GPU/", "PCIe from the GPU/", "PCIe both ways/each way"}));
  EXPECT_EQ(report.left_out, Texts{"pipeline: kernel plain does not do the default format on this GPU"});
}

TEST_F(Bench, PipelineFillsEveryStreamAndIsComparedWithTwoWayPcie) {
  settings.groups = {"pipeline"};
  for (const unsigned streams : {1U, 2U, 5U}) {
    settings.streams = streams;
    const BenchRow row = run_bench(settings, gpus).rows.back();
    EXPECT_EQ(fake_gpu.most_in_flight, streams);
    EXPECT_EQ(row.ceiling, "PCIe both ways");
    EXPECT_DOUBLE_EQ(row.share, 40 / std::midpoint(row.seconds.at(0), row.seconds.at(1)));
    EXPECT_GT(row.cores, 0);
  }
}

TEST_F(Bench, TakesSizesAroundEveryBoundary) {
  settings.fragment_size = 2 * chunk_bytes + 1;
  for (const std::uint64_t boundary : {block_bytes, chunk_bytes, 2 * chunk_bytes, 13 * chunk_bytes, mib}) {
    for (const std::uint64_t size : {boundary - 1, boundary, boundary + 1}) {
      settings.sizes = {size};
      const BenchReport report = run_bench(settings, gpus);
      EXPECT_EQ(report.rows.size(), 22);
      for (const BenchRow& row : report.rows) {
        EXPECT_EQ(row.bytes, size);
        EXPECT_EQ(row.seconds.size(), settings.repeats);
      }
    }
  }
}

TEST_F(Bench, WrongKernelEndsTheRun) {
  settings.groups = {"kernels"};
  fake_gpu = {.fault = Fault::flips_last_bit};
  expect_error(ExitCode::failure, "AES-128-CTR by kernel full differs from OpenSSL at byte 3145732");
  fake_gpu = {.fault = Fault::writes_nothing};
  expect_error(ExitCode::failure, "AES-128-CTR by kernel plain differs");
  fake_gpu = {.fault = Fault::refuses_a_chunk};
  expect_error(ExitCode::failure, "open by kernel full refused chunk 0");
}

// Whether the engine's spot check or the full check sees it is a matter of chance.
TEST_F(Bench, WrongPipelineEndsTheRun) {
  settings.groups = {"pipeline"};
  settings.fragment_size = settings.sizes[0] + chunk_bytes;
  fake_gpu.fault = Fault::flips_last_bit;
  EXPECT_THROW(run_bench(settings, gpus), Error);
}

TEST_F(Bench, LeavesTheDirectoryAsItWas) {
  std::ofstream(folder / "mine") << "kept";
  settings.groups = {"files"};
  EXPECT_EQ(run_bench(settings, gpus).rows.size(), 3);
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
  EXPECT_EQ(fs::file_size(folder / "mine"), 4);
}

TEST_F(Bench, MissingDirectoryFailsBeforeAnythingRuns) {
  settings.directory += "/absent";
  expect_error(ExitCode::failure, "absent: cannot make a scratch file");
  EXPECT_EQ(fake_gpu.most_in_flight, 0);
}

TEST_F(Bench, DefaultSizeFitsTheTightestMemory) {
  fake_gpu.memory_bytes = 20 * mib;
  settings.sizes = {};
  EXPECT_EQ(run_bench(settings, gpus).rows.front().bytes, 2 * mib);
  expect_refusal(&BenchSettings::sizes, {mib, 9 * mib}, "GPU memory");
}

TEST_F(Bench, DefaultThreadsFollowAffinity) {
  settings.threads = 0;
  settings.groups = {"openssl"};
  const auto on_one_core = [&] {
    cpu_set_t cores{};
    CPU_SET(narrow<std::size_t>(sched_getcpu()), &cores);
    EXPECT_EQ(sched_setaffinity(0, sizeof cores, &cores), 0);
    return run_bench(settings, gpus);
  };
  EXPECT_EQ(labels_of(std::async(std::launch::async, on_one_core).get()),
            (Texts{"AES-256-CTR/1 thread", "AES-256-GCM seal/1 thread"}));
}

TEST_F(Bench, RefusesBadSettings) {
  expect_refusal(&BenchSettings::repeats, 0, "--repeats");
  expect_refusal(&BenchSettings::streams, 65, "--streams");
  expect_refusal(&BenchSettings::threads, 1'000'000, "--threads");
  expect_refusal(&BenchSettings::fragment_size, chunk_bytes - 1, "--fragment-size");
  expect_refusal(&BenchSettings::sizes, {gib * gib}, "--size");
  expect_refusal(&BenchSettings::groups, {"files", "disks"}, "--only: 'disks'");
  expect_refusal(&BenchSettings::directory, "", "--directory");
  expect_refusal(&BenchSettings::key_bits, 448, "--bits: AES");
}

TEST_F(Bench, SweepsTheProductOfItsLists) {
  settings.groups = {"designs"};
  settings.kernels = {"paper", "auto"};
  settings.sizes = {478, 4096};
  settings.block_threads = {8, 64};
  settings.multiprocessors = {4};
  const BenchReport report = run_bench(settings, gpus);
  const Texts each_size{"AES-128-ECB/paper, 8 threads, 5 SMs", "AES-128-ECB/paper, 64 threads, 5 SMs",
                        "AES-128-CTR/auto, 5 SMs"};
  Texts expected = each_size;
  expected.insert(expected.end(), each_size.begin(), each_size.end());
  EXPECT_EQ(labels_of(report), expected);
  EXPECT_EQ(report.rows.front().bytes, 478);
  EXPECT_EQ(report.rows.front().lookups, 160);
  EXPECT_EQ(report.rows.back().bytes, 4096);
}

TEST_F(Bench, NotesOnceADesignThatLacksTheCipher) {
  settings.groups = {"designs"};
  settings.sizes = {100, 200};
  settings.mode = Mode::ctr;
  EXPECT_EQ(run_bench(settings, gpus).left_out, Texts{"fish, AES-128-CTR: not its cipher"});
}

TEST_F(Bench, TransfersFollowThePresetUnlessOverridden) {
  settings = {.sizes = {mib}, .repeats = 1, .kernels = {"paper"}, .groups = {"transfers"}};
  EXPECT_EQ(labels_of(run_bench(settings, gpus)),
            Texts{"AES-128-ECB/paper, 256 threads, 2 x 512.00 KiB pageable, serial"});
  EXPECT_EQ(fake_gpu.last_engine.stream_order, StreamOrder::serial);
  settings.streams = 4;
  settings.block_threads = {32};
  settings.host_memory = HostMemory::pinned;
  settings.stream_order = StreamOrder::independent;
  EXPECT_EQ(labels_of(run_bench(settings, gpus)),
            Texts{"AES-128-ECB/paper, 32 threads, 4 x 256.00 KiB pinned"});
  EXPECT_EQ(fake_gpu.last_engine.block_threads, 32);
  EXPECT_EQ(fake_gpu.most_in_flight, 4);
}

TEST_F(Bench, WrongDesignEndsTheRun) {
  fake_gpu.fault = Fault::flips_last_bit;
  for (const char* group : {"designs", "transfers"}) {
    settings.groups = {group};
    expect_error(ExitCode::failure, "differs from OpenSSL");
  }
}

TEST_F(Bench, BaselinesNeedNoGpu) {
  fake_gpu.present = false;
  settings.groups = {"baselines"};
  settings.kernels = {"paper", "fish"};
  settings.sizes = {478};
  EXPECT_EQ(labels_of(run_bench(settings, gpus)),
            (Texts{"AES-128-ECB/serial-table, 1 thread", "AES-128-ECB/openssl, 1 thread",
                   "AES-128-ECB/openssl, 3 threads", "Blowfish-448-ECB/openssl, 1 thread",
                   "Blowfish-448-ECB/openssl, 3 threads"}));
}

TEST_F(Bench, FlagsOnlyTheKernelWhoseTimeFollowsItsInput) {
  settings.groups = {"leaks"};
  const BenchReport report = run_bench(settings, gpus);
  ASSERT_EQ(report.leaks.size(), 4);
  for (const LeakRow& row : report.leaks) EXPECT_EQ(row.leaks, row.kernel == "paper") << row.kernel;
  EXPECT_EQ(report.left_out, Texts{"leaks, huge: this GPU cannot run it"});
  EXPECT_NE(bench_table(report).find("LEAKS"), std::string::npos);
}

TEST(LeakTest, IsWelchs) {
  // Means of 12 and 24, with variances of 4 and 16 over three samples each.
  const LeakRow row = bench::test_for_leak({"k", "AES", {0, 1, 0, 1, 0, 1}, {10, 20, 12, 24, 14, 28}});
  EXPECT_NEAR(row.t, 4.647580, 1e-6);
  EXPECT_TRUE(row.leaks);
  EXPECT_EQ(row.min_cycles, 10);
  EXPECT_EQ(row.max_cycles, 28);
  EXPECT_EQ(bench::test_for_leak({"k", "AES", {0, 1, 0, 1}, {7, 7, 7, 7}}).t, 0);
}

TEST(LeakTest, IsNotBlindedByAnInterruptedWarp) {
  WarpCycles samples{"k", "AES", {0}, {5'000'000}};
  for (unsigned i = 0; i < 4000; ++i) {
    samples.is_random.push_back(i % 2);
    samples.cycles.push_back(i % 2 == 0 ? 2475 : 2900 + i % 7);
  }
  const LeakRow row = bench::test_for_leak(samples);
  EXPECT_TRUE(row.leaks);
  EXPECT_EQ(row.samples, 4000);
  EXPECT_EQ(row.max_cycles, 2906);
}

TEST_F(Bench, TunerFindsWhereTheBestKernelChanges) {
  const TuneReport report = run_tuner({.sizes = {4096, mib}, .repeats = 1, .mode = Mode::ctr}, gpus);
  EXPECT_EQ(report.best.at(0).alone.variant, "paper, 64 threads");
  EXPECT_EQ(report.best.at(1).alone.variant, "full");
  const BenchRow& best = report.best.at(1).with_transfers;
  for (const BenchRow& trial : report.trials.rows) {
    if (trial.group != "transfers" || trial.bytes != mib) continue;
    EXPECT_GE(trial.seconds, best.seconds);
  }
  EXPECT_NE(tune_table(report).find("paper, 64 threads"), std::string::npos);
}

TEST_F(Bench, TunerWritesOnlyWhatTheFormatTakes) {
  const auto config = [&] {
    const std::string text = tuned_config(run_tuner(settings, gpus));
    return text.substr(text.find('\n') + 1);
  };
  EXPECT_EQ(config(), "backend: gpu\nkernel: full\nfragment-size: 262144\nstreams: 3\n");
  settings.mode = Mode::blowfish_encrypt;
  settings.block_threads = {128};
  const std::string text = config();
  EXPECT_TRUE(text.starts_with("format: raw\ncipher: blowfish-ecb\nbackend: gpu\nkernel: fish\n")) << text;
  EXPECT_TRUE(text.ends_with("block-threads: 128\nhost-memory: pinned\nstream-order: independent\n")) << text;
  settings.kernels = {"plain"};
  EXPECT_THROW(run_tuner(settings, gpus), Error);
}

}  // namespace
}  // namespace aes_cluster
