// What is decided before the driver is loaded, so on any machine.

#include "cuda/kernel.hpp"
#include "gpu_support.hpp"

namespace aes_cluster {
namespace {

GpuInfo gpu_with(int compute_capability, std::uint64_t shared_kib) {
  return {"this GPU", compute_capability, 100, 16 * gib, shared_kib * kib};
}

std::string_view automatic(const GpuInfo& gpu, Mode mode, std::uint64_t bytes = 4 * mib) {
  return choose_kernel("auto", gpu, {mode, bytes}).name;
}

TEST(KernelChoice, TakesTheLargestLayoutThatFits) {
  const GpuInfo t4 = gpu_with(75, 64), ada = gpu_with(89, 99), a100 = gpu_with(80, 163);
  for (const Mode mode : {Mode::seal, Mode::open}) {
    EXPECT_EQ(automatic(t4, mode), "table-64k");
    EXPECT_EQ(automatic(ada, mode), "table-99k");
    EXPECT_EQ(automatic(a100, mode), "table-99k");
  }
  EXPECT_EQ(automatic(a100, Mode::ctr), "table");
  for (const GpuInfo& gpu : {t4, ada}) {
    EXPECT_LE(find_kernel(automatic(gpu, Mode::ctr)).ctr.shared_bytes, 64 * kib);
  }
}

TEST(KernelChoice, TakesHybridsAndClmadOnHopper) {
  const GpuInfo hopper = gpu_with(90, 227);
  const std::string hash = CUDART_VERSION >= 13030 ? "-clmad" : "";
  EXPECT_EQ(automatic(hopper, Mode::ctr), "hybrid");
  EXPECT_EQ(automatic(hopper, Mode::seal), "table" + hash);
  EXPECT_EQ(automatic(hopper, Mode::open, gib), "hybrid" + hash);
}

TEST(KernelChoice, LeavesBitslicedCtrToTheSecondPass) {
  EXPECT_EQ(choose_kernel("auto", gpu_with(90, 227), {Mode::ctr, gib, true}).name, "table");
}

TEST(KernelChoice, RefusesAKernelThatCannotServe) {
  const TaskKind seal{Mode::seal, 100};
  EXPECT_TRUE(
      fails_with(ExitCode::usage, "shared memory", [&] { choose_kernel("table", gpu_with(75, 64), seal); }));
  EXPECT_TRUE(
      fails_with(ExitCode::usage, "tags", [&] { choose_kernel("bitsliced", gpu_with(90, 227), seal); }));
  EXPECT_TRUE(fails_with(ExitCode::usage, "--backend cpu", [&] { automatic(gpu_with(75, 32), Mode::ctr); }));
}

TEST(KernelChoice, NeverGivesAnotherCipherToTheseKernels) {
  const TaskKind ecb{Mode::blowfish_encrypt, 64};
  EXPECT_TRUE(
      fails_with(ExitCode::usage, "this cipher", [&] { choose_kernel("table", gpu_with(90, 227), ecb); }));
}

TEST(KernelChoice, ListsTheNamesWhenOneIsUnknown) {
  Trace trace;
  for (const KernelInfo& kernel : list_kernels()) {
    EXPECT_EQ(find_kernel(kernel.name).gcm.launch != nullptr, kernel.does(Mode::seal));
    EXPECT_TRUE(
        fails_with(ExitCode::usage, kernel.name, [&] { make_gpu_engine({.kernel = "fastest"}, &trace); }));
  }
}

TEST(Launch, RefusesATaskThatWouldReachOutsideItsBuffers) {
  Samples samples(6);
  const auto start = [](const Task& task, const DeviceWork& work) {
    launch(find_kernel("table-64k"), gpu_with(75, 64), task, work);
  };
  Task ragged = samples.task(Mode::seal, 32, chunk_bytes + 1);
  ragged.last = false;
  alignas(16) std::array<std::uint8_t, 32> buffer{};
  EXPECT_TRUE(fails_with(ExitCode::usage, "whole chunks", [&] { start(ragged, {}); }));
  EXPECT_TRUE(fails_with(ExitCode::damaged, "truncated",
                         [&] { start(samples.task(Mode::open, 32, sealed_chunk_bytes + 15), {}); }));
  EXPECT_TRUE(fails_with(ExitCode::usage, "aligned",
                         [&] { start(samples.task(Mode::ctr, 32, 16), {.input = &buffer[1]}); }));
}

}  // namespace
}  // namespace aes_cluster
