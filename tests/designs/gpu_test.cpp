// The designs on the GPU, through the engine.

#include <set>

#include "bench/leaks.hpp"
#include "cases.hpp"
#include "cuda/gpu.hpp"

namespace aes_cluster {
namespace {

constexpr std::array tagless_modes{Mode::ctr, Mode::aes_ecb_encrypt, Mode::aes_ecb_decrypt,
                                   Mode::blowfish_encrypt, Mode::blowfish_decrypt};

class GpuDesigns : public testing::Test {
 protected:
  void SetUp() override {
    const GpuList found = list_gpus();
    if (found.gpus.empty()) GTEST_SKIP() << "no GPU: " << found.why_none;
    gpu_ = found.gpus[0];
  }

  void for_each_case(const std::function<void(const KernelInfo&, Mode)>& check) const {
    for (const KernelInfo& kernel : list_kernels()) {
      if (!kernel.design) continue;
      SCOPED_TRACE(kernel.name);
      for (const Mode mode : tagless_modes) {
        // Some GPUs lack the shared memory for this one.
        const bool fits = kernel.name != "banked-blowfish" || gpu_.shared_bytes_per_block >= 128 * kib;
        ASSERT_EQ(kernel_serves(0, kernel.name, mode), kernel.does(mode) && fits);
        if (kernel.does(mode) && fits) check(kernel, mode);
      }
    }
  }

  // An engine for each task, with buffers of just its size, so that memcheck sees any access past its end.
  Runner runner_of(const std::string& kernel, unsigned block_threads = 0) {
    return [=, this](const Task& task, ConstBytes input, Bytes output) {
      const GpuSettings settings{
          .kernel = kernel, .streams = 1, .max_task_bytes = input.size(), .block_threads = block_threads};
      EXPECT_TRUE(make_gpu_engine(settings, &trace_)->submit(task, input, output)->collect().empty());
    };
  }

  GpuInfo gpu_;
  Trace trace_;
};

TEST_F(GpuDesigns, PassTheKnownAnswers) {
  for_each_case(
      [&](const KernelInfo& kernel, Mode mode) { expect_known_answers(runner_of(kernel.name), mode); });
}

// Small enough for compute-sanitizer.
TEST_F(GpuDesigns, MatchOpensslAtRaggedLengths) {
  for_each_case([&](const KernelInfo& kernel, Mode mode) {
    expect_openssl_results(runner_of(kernel.name), mode, {4099});
    expect_openssl_results(runner_of(kernel.name, 40), mode, {1001});
  });
}

TEST_F(GpuDesigns, MatchOpensslWithEveryShapeOfBlock) {
  for_each_case([&](const KernelInfo& kernel, Mode mode) {
    for (const unsigned threads : {8U, 264U, 1024U}) {
      expect_openssl_results(runner_of(kernel.name, threads), mode,
                             {478, 16385, threads == 1024 ? 3 * mib + 5 : 70001});
    }
  });
}

TEST_F(GpuDesigns, AutoServesEveryMode) {
  for (const Mode mode : tagless_modes) {
    expect_known_answers(runner_of("auto"), mode);
    expect_openssl_results(runner_of("auto"), mode, {1, 4099, 5 * mib + 9});
  }
}

// The streams share constant memory.
TEST_F(GpuDesigns, StreamsKeepTheirOwnKeys) {
  constexpr unsigned streams = 8;
  const auto engine =
      make_gpu_engine({.kernel = "pousa", .streams = streams, .max_task_bytes = mib}, &trace_);
  const HostBuffer input = engine->allocate(mib), outputs = engine->allocate(streams * mib);
  fill_random(input.bytes());
  std::vector<std::pair<Task, std::unique_ptr<Pending>>> running;
  for (unsigned i = 0; i < streams; ++i) {
    Task task{.cipher = {.mode = Mode::aes_ecb_encrypt, .key = Key(16)},
              .input_bytes = mib,
              .fragment = no_fragment};
    fill_random(task.cipher.key.bytes());
    running.emplace_back(task, engine->submit(task, input.bytes(), outputs.bytes().subspan(i * mib, mib)));
  }
  Data expected(mib);
  for (unsigned i = 0; i < streams; ++i) {
    running[i].second->collect();
    run_on_cpu(running[i].first, input.bytes(), expected);
    EXPECT_EQ(std::memcmp(expected.data(), &outputs.bytes()[i * mib], mib), 0) << "stream " << i;
  }
}

TEST_F(GpuDesigns, RunOnSomeOfTheMultiprocessors) {
  for (const char* kernel : {"mukherjee-aes", "auto"}) {
    const Runner run = [&](const Task& task, ConstBytes input, Bytes output) {
      const unsigned granted =
          time_kernel(0, kernel, task, input, output, 1, {.multiprocessors = 8}).multiprocessors;
      EXPECT_GE(granted, 8);
      EXPECT_LT(granted, gpu_.multiprocessors);
    };
    expect_openssl_results(run, Mode::ctr, {mib + 1});
  }
}

// It asserts only that leaks are found. Finding none needs a GPU that does nothing else.
TEST_F(GpuDesigns, TheLeakTestCoversEveryKernelAndFlagsBankConflicts) {
  std::vector<std::string> kernels;
  for (const KernelInfo& kernel : list_kernels()) {
    if (kernel_serves(0, kernel.name, kernel.design ? kernel.design->mode : Mode::ctr))
      kernels.push_back(kernel.name);
  }
  std::set<std::string> probed, flagged;
  count_warp_cycles(0, kernels, 20, 200, [&](const WarpCycles& samples) {
    probed.insert(samples.kernel);
    if (bench::test_for_leak(samples).leaks) flagged.insert(samples.kernel);
  });
  EXPECT_EQ(probed, std::set(kernels.begin(), kernels.end()));
  for (const char* kernel : {"biagio-fine-shared", "biagio-coarse-shared", "biagio-coarse-naive",
                             "mukherjee-aes", "mukherjee-blowfish"}) {
    EXPECT_TRUE(flagged.contains(kernel)) << kernel;
  }
}

}  // namespace
}  // namespace aes_cluster
