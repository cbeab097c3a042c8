#include <future>
#include <thread>

#include "cuda/caller.hpp"
#include "cuda/measure.hpp"
#include "cuda/runtime.hpp"
#include "engine/checked_engine.hpp"
#include "gpu_support.hpp"

namespace aes_cluster {
namespace {

using namespace std::chrono_literals;

class GpuEngine : public GpuTest {
 protected:
  std::unique_ptr<Engine> make(unsigned streams, const std::string& kernel = "auto") {
    return make_gpu_engine({.kernel = kernel, .streams = streams, .max_task_bytes = 4 * mib}, &trace_);
  }

  Trace trace_{100};
};

Runner with_pageable_memory(Engine& engine) {
  return [&](const Task& task, ConstBytes input, Bytes output) {
    return engine.submit(task, input, output)->collect();
  };
}

Runner with_pinned_memory(Engine& engine) {
  return [&](const Task& task, ConstBytes input, Bytes output) {
    const HostBuffer from = engine.allocate(input.size()), to = engine.allocate(output.size());
    std::ranges::copy(input, from.bytes().begin());
    RangeSet damaged = engine.submit(task, from.bytes(), to.bytes())->collect();
    std::ranges::copy(to.bytes(), output.begin());
    return damaged;
  };
}

TEST_F(GpuEngine, TakesPinnedAndPageableMemory) {
  const auto engine = checked_against_openssl(make(1));
  for (const Runner& run : {with_pinned_memory(*engine), with_pageable_memory(*engine)}) {
    for (const std::uint64_t size : {std::uint64_t{0}, std::uint64_t{33}, 3 * mib + 1}) {
      const Data input = samples_.data(size);
      const Task seal = samples_.task(Mode::seal, 32, size, 5);
      Data sealed = openssl_output(seal, input);
      EXPECT_TRUE(agrees_with_openssl(run, samples_.task(Mode::ctr, 24, size), input));
      EXPECT_TRUE(agrees_with_openssl(run, seal, input));
      EXPECT_TRUE(agrees_with_openssl(run, opening(seal), sealed));
      sealed[sealed.size() / 2] ^= 1;
      EXPECT_TRUE(agrees_with_openssl(run, opening(seal), sealed));
    }
  }
}

// OpenSSL's answer has zeros, and no valid tag, for a damaged chunk.
TEST_F(GpuEngine, ResealsAsOpensslDoes) {
  const auto engine = checked_against_openssl(make(1));
  for (const std::uint64_t size : {std::uint64_t{0}, 2 * chunk_bytes, 3 * mib + 1}) {
    const Data plain = samples_.data(size);
    const Task seal = samples_.task(Mode::seal, 32, size, 5);
    Task reseal = opening(seal);
    reseal.cipher = Cipher::resealing(seal.cipher, samples_.task(Mode::seal, 16, size).cipher);
    Data sealed = openssl_output(seal, plain);
    for (const Runner& run : {with_pinned_memory(*engine), with_pageable_memory(*engine)}) {
      EXPECT_TRUE(agrees_with_openssl(run, reseal, sealed));
      sealed.back() ^= 1;
    }
  }
}

TEST_F(GpuEngine, BringsBackOnlyTheSampleWithVerdicts) {
  const Task seal = samples_.task(Mode::seal, 32, 10 * chunk_bytes + 5);
  const Data plain = samples_.data(seal.input_bytes);
  Data sealed = openssl_output(seal, plain);
  sealed[sealed_chunk_offset(7)] ^= 1;
  Data output(plain.size(), 0xee), expected = output;
  std::copy_n(&plain[3 * chunk_bytes], chunk_bytes, &expected[3 * chunk_bytes]);
  const auto engine = make(1);
  const Submission submission{
      .task = opening(seal), .input = {sealed}, .output = {output}, .verdicts_only = true, .sample = {3, 4}};
  EXPECT_EQ(engine->submit(submission)->collect(), RangeSet({seal.first_unit + 7, seal.first_unit + 8}));
  EXPECT_TRUE(output == expected);
}

// The library's tests do this on a caller's stream. The task is larger than the staging buffers.
TEST_F(GpuEngine, TakesDeviceMemoryOnItsOwnStreams) {
  const auto engine = checked_against_openssl(
      make_gpu_engine({.streams = 1, .max_task_bytes = mib, .max_resident_bytes = 4 * mib}, &trace_));
  const Runner run = [&](const Task& task, ConstBytes input, Bytes output) {
    const DeviceBuffer from = allocate_on_device(input.size()), to = allocate_on_device(output.size());
    const Located<Bytes> source = located(Bytes(from.get(), input.size()));
    const Located<Bytes> result = located(Bytes(to.get(), output.size()));
    engine->copy({input}, source, std::nullopt);
    RangeSet damaged = engine->submit({task, {source.bytes, source.residence}, result})->collect();
    engine->copy({result.bytes, result.residence}, {output}, std::nullopt);
    return damaged;
  };
  const Data input = samples_.data(3 * mib + 1);
  const Task seal = samples_.task(Mode::seal, 32, input.size(), 5);
  Data sealed = openssl_output(seal, input);
  sealed[sealed.size() / 2] ^= 1;
  EXPECT_TRUE(agrees_with_openssl(run, samples_.task(Mode::ctr, 16, input.size()), input));
  EXPECT_TRUE(agrees_with_openssl(run, seal, input));
  EXPECT_TRUE(agrees_with_openssl(run, opening(seal), sealed));
}

TEST_F(GpuEngine, ServesMoreThreadsThanStreamsWithAKeyForEachTask) {
  const auto engine = make(3);
  std::vector<std::jthread> threads;
  for (unsigned seed = 0; seed < 16; ++seed) {
    threads.emplace_back([&engine, seed] {
      Samples samples(seed);
      const Runner run = seed % 2 == 0 ? with_pinned_memory(*engine) : with_pageable_memory(*engine);
      for (unsigned i = 0; i < 20; ++i) {
        const Data input = samples.data(samples.below(300 * kib));
        const Task task =
            samples.task(i % 2 == 0 ? Mode::seal : Mode::ctr, i % 3 == 0 ? 16 : 32, input.size());
        EXPECT_TRUE(agrees_with_openssl(run, task, input));
      }
    });
  }
}

TEST_F(GpuEngine, WaitsWhileFullAndFreesAnUncollectedTask) {
  const auto engine = make(1);
  const Data input = samples_.data(mib);
  const Task task = samples_.task(Mode::ctr, 16, input.size());
  const HostBuffer output = engine->allocate(input.size());
  auto pending = engine->submit(task, input, output.bytes());
  auto second = std::async(std::launch::async, agrees_with_openssl, with_pageable_memory(*engine), task,
                           ConstBytes(input));
  EXPECT_EQ(second.wait_for(50ms), std::future_status::timeout);
  pending.reset();
  EXPECT_TRUE(std::ranges::equal(output.bytes(), openssl_output(task, input)));
  EXPECT_TRUE(second.get());
}

TEST_F(GpuEngine, TracesThreePhasesInOrderOnTheHostsClock) {
  const auto engine = make(2);
  const Data input = samples_.data(2 * mib);
  Task task = samples_.task(Mode::seal, 32, input.size());
  task.fragment = no_fragment;
  ASSERT_TRUE(agrees_with_openssl(with_pinned_memory(*engine), task, input));
  task.fragment = 7;
  std::uint64_t time = now_ns();
  ASSERT_TRUE(agrees_with_openssl(with_pinned_memory(*engine), task, input));

  const std::vector<Event> events = trace_.events();
  const std::array phases{Phase::h2d, Phase::cipher, Phase::d2h};
  ASSERT_EQ(events.size(), phases.size());
  for (std::size_t i = 0; i < phases.size(); ++i) {
    EXPECT_EQ(events[i].phase, phases.at(i));
    EXPECT_EQ(events[i].fragment, 7U);
    EXPECT_EQ(events[i].bytes, phases.at(i) == Phase::d2h ? task.output_bytes() : task.input_bytes);
    EXPECT_LE(time, events[i].ns.begin);
    time = events[i].ns.end;
  }
  EXPECT_LT(events[0].ns.begin, time);
  EXPECT_LE(time, now_ns());
}

TEST_F(GpuEngine, RefusesWhatItCannotDoAndCarriesOn) {
  const auto engine = make(1, "bitsliced");
  const Data input = samples_.data(5 * mib);
  Data output(input.size());
  const auto submit = [&](const Task& task) { engine->submit(task, input, output); };
  EXPECT_TRUE(fails_with(ExitCode::usage, "tags", [&] { submit(samples_.task(Mode::seal, 32, 100)); }));
  EXPECT_TRUE(fails_with(ExitCode::usage, "AES key", [&] { submit(samples_.task(Mode::ctr, 5, 100)); }));
  EXPECT_THROW(submit(samples_.task(Mode::ctr, 32, input.size())), std::length_error);
  EXPECT_TRUE(agrees_with_openssl(with_pageable_memory(*engine), samples_.task(Mode::ctr, 32, 100),
                                  ConstBytes(input).first(100)));
}

TEST_F(GpuEngine, NamesTheOptionsToLowerWhenOutOfMemory) {
  const GpuSettings settings{.max_task_bytes = 2 * found_gpus().gpus[0].memory_bytes};
  EXPECT_TRUE(fails_with(ExitCode::failure, "lower --fragment-size or --streams",
                         [&] { make_gpu_engine(settings, &trace_); }));
  EXPECT_TRUE(
      agrees_with_openssl(with_pageable_memory(*make(1)), samples_.task(Mode::ctr, 16, 9), samples_.data(9)));
}

TEST_F(GpuEngine, RefusesAGpuThatIsNotThere) {
  const GpuSettings settings{.device = narrow<int>(found_gpus().gpus.size())};
  EXPECT_TRUE(
      fails_with(ExitCode::failure, "CUDA_VISIBLE_DEVICES", [&] { make_gpu_engine(settings, &trace_); }));
}

class Measure : public GpuTest {};

TEST_F(Measure, TimesAKernelAndReturnsItsOutput) {
  const Data input = samples_.data(mib);
  const Runner run = [](const Task& task, ConstBytes from, Bytes to) {
    const KernelTiming timing = time_kernel(0, "auto", task, from, to, 3);
    EXPECT_TRUE(kernel_serves(0, timing.kernel, task.cipher.mode));
    EXPECT_EQ(std::ranges::count_if(timing.seconds, [](double seconds) { return seconds > 0; }), 3);
    return timing.damaged;
  };
  for (const Mode mode : {Mode::ctr, Mode::seal, Mode::open}) {
    EXPECT_TRUE(agrees_with_openssl(run, samples_.task(mode, 32, input.size()), input));
  }
  EXPECT_FALSE(kernel_serves(0, "bitsliced", Mode::seal));
}

TEST_F(Measure, TimesEachCeiling) {
  const GpuCeilings ceilings = measure_ceilings(0, mib, 2);
  for (const auto& row :
       {ceilings.device_copy, ceilings.host_to_device, ceilings.device_to_host, ceilings.both_ways}) {
    EXPECT_EQ(std::ranges::count_if(row, [](double seconds) { return seconds > 0; }), 2);
  }
}

}  // namespace
}  // namespace aes_cluster
