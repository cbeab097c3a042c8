// A GPU that gets one bit wrong must not go unnoticed.
//
// The product has no means of injecting a fault. This program alone is linked with --wrap=cudaLaunchKernel,
// and so can flip a bit of GPU memory around one launch of a first pass. AES_CLUSTER_FAULTY_JOBS sets how
// many whole jobs are tried.

#include <random>
#include <regex>

#include "cuda/caller.hpp"
#include "cuda/kernel.hpp"
#include "cuda/kernels/runs.hpp"
#include "cuda/runtime.hpp"
#include "engine/checked_engine.hpp"
#include "gpu_support.hpp"
#include "io/publish.hpp"
#include "job/job.hpp"

extern "C" cudaError_t real_launch(const void*, dim3, dim3, void**, std::size_t,
                                   cudaStream_t) asm("__real_cudaLaunchKernel");
extern "C" cudaError_t faulty_launch(const void*, dim3, dim3, void**, std::size_t,
                                     cudaStream_t) asm("__wrap_cudaLaunchKernel");

namespace aes_cluster {
namespace {

struct Fault {
  Mode mode = Mode::ctr;
  bool in_tag = false;
  std::uint64_t byte = 0;  // of the plaintext; under CTR the IV must be zero
  unsigned bit = 0;
};

Fault fault;
std::atomic<bool> armed = false;

// A bit that is wrong only while the kernel runs, or only afterwards.
struct Flip {
  const std::uint8_t* during = nullptr;
  const std::uint8_t* after = nullptr;
};

// To seal with a wrong keystream is to seal a wrong plaintext: the tag then vouches for the wrong ciphertext.
// To compute a wrong tag while opening is to compare with a wrong one.
Flip flip_in(const kernels::GcmRun& run) {
  const std::uint64_t chunk = fault.byte / chunk_bytes - run.first_chunk;
  if (run.sealing != (fault.mode == Mode::seal) || chunk >= run.chunks) return {};
  const kernels::BlockSpan span = run.span(narrow<kernels::u32>(chunk));
  const std::uint64_t at = fault.in_tag ? run.bytes(narrow<kernels::u32>(chunk)) + fault.byte % tag_bytes
                                        : fault.byte % chunk_bytes;
  return run.sealing == fault.in_tag ? Flip{.after = span.output + at} : Flip{.during = span.input + at};
}

Flip flip_in(const kernels::CtrRun& run) {
  const std::uint64_t at = fault.byte - run.first_counter * block_bytes;
  return at < run.span.whole_blocks * block_bytes + run.span.tail_bytes ? Flip{.after = run.span.output + at}
                                                                        : Flip{};
}

// A first pass is known by its shared memory, and has its run as its first argument. The known-answer tests
// are too short to be hit.
Flip flip_for(void** arguments, std::size_t shared_bytes) {
  const bool is_first_pass = std::ranges::any_of(all_kernels(), [&](const Kernel& kernel) {
    return kernel.launcher(fault.mode).shared_bytes == shared_bytes;
  });
  if (!is_first_pass) return {};
  if (fault.mode == Mode::ctr) {
    const auto& run = *static_cast<const kernels::CtrRun*>(arguments[0]);
    return run.span.whole_blocks * block_bytes > known_answer_bytes ? flip_in(run) : Flip();
  }
  const auto& run = *static_cast<const kernels::GcmRun*>(arguments[0]);
  return run.plaintext_bytes > known_answer_bytes ? flip_in(run) : Flip();
}

void flip_bit(const std::uint8_t* on_gpu, unsigned bit, cudaStream_t stream) {
  if (on_gpu == nullptr) return;
  std::uint8_t byte = 0;
  copy_async(&byte, on_gpu, 1, stream);
  wait_for(stream);
  byte ^= static_cast<std::uint8_t>(1U << bit);
  copy_async(const_cast<std::uint8_t*>(on_gpu), &byte, 1, stream);
  wait_for(stream);
}

class GpuFaults : public GpuTest {
 protected:
  // The last chunk is short, and ends inside a block.
  static constexpr std::uint64_t plain_bytes = 256 * mib - 1001;
  // An engine takes whole chunks. With less room, that one would be a task too short to be hit.
  static constexpr std::uint64_t room = sealed_size(256 * mib);

  // The first tries are at the two ends.
  void arm(Mode mode, bool in_tag, unsigned attempt) {
    const std::uint64_t byte = attempt == 0 ? 0 : attempt == 1 ? plain_bytes - 1 : random_() % plain_bytes;
    fault = {mode, in_tag, byte, static_cast<unsigned>(random_() % 8)};
    armed = true;
  }

  // Whether the action fails for the fault, and for no other cause.
  static bool catches(const std::function<void()>& action) {
    std::string message;
    try {
      action();
    } catch (const Error& error) {
      message = error.what();
      EXPECT_EQ(error.code(), ExitCode::failure) << message;
    }
    EXPECT_FALSE(armed.exchange(false)) << "the fault was not injected";
    if (message.empty()) return false;
    static const std::regex pattern(
        R"(wrong result near byte (\d+)(, where its multiprocessors (\d+) and (\d+))?)");
    std::smatch found;
    EXPECT_TRUE(std::regex_search(message, found, pattern)) << message;
    EXPECT_EQ(found[1], std::to_string(fault.byte / chunk_bytes * chunk_bytes)) << message;
    EXPECT_TRUE(!found[2].matched || found[3] != found[4]) << message;
    return true;
  }

  std::mt19937_64 random_{std::random_device()()};
};

// One large task in GPU memory, as the library has them.
class GpuFaultsInMemory : public GpuFaults {
 protected:
  void SetUp() override {
    GpuFaults::SetUp();
    if (IsSkipped()) return;
    for (DeviceBuffer* buffer : {&plain_, &sealed_, &output_})
      *buffer = allocate_on_device(sealed_size(plain_bytes));
    cipher_ = samples_.task(Mode::seal, 32, 0).cipher;
    cipher_.iv = {};
    const auto engine = make("auto");
    run(*engine, Mode::ctr, output_, plain_);
    run(*engine, Mode::seal, plain_, sealed_);
  }

  static std::unique_ptr<Engine> make(const std::string& kernel, bool second_pass = true) {
    return checked_against_openssl(make_gpu_engine({.kernel = kernel,
                                                    .streams = 1,
                                                    .max_task_bytes = sealed_size(16 * mib),
                                                    .max_resident_bytes = room,
                                                    .second_pass = second_pass},
                                                   nullptr));
  }

  RangeSet run(Engine& engine, Mode mode, const DeviceBuffer& from, const DeviceBuffer& to) {
    const Task task{
        {mode, cipher_.key, cipher_.iv}, 0, opens(mode) ? sealed_size(plain_bytes) : plain_bytes, true};
    return run_in_fragments(engine, {task, located(ConstBytes(from.get(), task.input_bytes)),
                                     located(Bytes(to.get(), task.output_bytes()))});
  }

  unsigned count_caught(Engine& engine, Mode mode, bool in_tag, unsigned tries, bool in_place = false) {
    const DeviceBuffer& from = in_place ? output_ : opens(mode) ? sealed_ : plain_;
    EXPECT_TRUE(run(engine, mode, from, output_).empty()) << "with no fault";
    unsigned caught = 0;
    for (unsigned attempt = 0; attempt < tries; ++attempt) {
      arm(mode, in_tag, attempt);
      caught += catches([&] { run(engine, mode, from, output_); }) ? 1U : 0U;
    }
    return caught;
  }

  Cipher cipher_;
  DeviceBuffer plain_, sealed_, output_;
};

TEST_F(GpuFaultsInMemory, OneWrongBitIsAlwaysCaught) {
  const auto engine = make("auto");
  for (const Mode mode : {Mode::seal, Mode::open}) {
    for (const bool in_tag : {false, true}) EXPECT_EQ(count_caught(*engine, mode, in_tag, 1000), 1000U);
  }
  EXPECT_EQ(count_caught(*engine, Mode::ctr, false, 1000), 1000U);
  EXPECT_EQ(count_caught(*engine, Mode::ctr, false, 100, true), 100U);
}

TEST_F(GpuFaultsInMemory, EveryKernelIsChecked) {
  for (const Kernel& kernel : all_kernels()) {
    SCOPED_TRACE(kernel.name);
    for (const Mode mode : {Mode::seal, Mode::open, Mode::ctr}) {
      if (!kernel.serves(found_gpus().gpus[0], mode)) continue;
      const auto engine = make_gpu_engine(
          {.kernel = std::string(kernel.name), .streams = 1, .max_resident_bytes = room}, nullptr);
      EXPECT_EQ(count_caught(*engine, mode, false, 20), 20U);
      EXPECT_TRUE(mode != Mode::seal || count_caught(*engine, mode, true, 20) == 20);
    }
  }
}

TEST_F(GpuFaultsInMemory, AForgedChunkThatTheFirstPassAcceptsIsCaught) {
  const auto engine = make("auto");
  for (unsigned attempt = 0; attempt < 100; ++attempt) {
    arm(Mode::open, true, attempt);
    const Task whole{{Mode::open, cipher_.key}, 0, sealed_size(plain_bytes), true};
    const std::uint8_t* const forged = flip_in(kernels::gcm_run(whole, sealed_.get(), output_.get())).during;
    flip_bit(forged, fault.bit, nullptr);
    EXPECT_TRUE(catches([&] { run(*engine, Mode::open, sealed_, output_); }));
    flip_bit(forged, fault.bit, nullptr);
  }
}

// This shows that the faults are ones which nothing else would find.
TEST_F(GpuFaultsInMemory, TheSampleAloneMissesThem) {
  EXPECT_LT(count_caught(*make("auto", false), Mode::seal, false, 100), 5U);
}

class GpuFaultsInJobs : public GpuFaults {
 protected:
  GpuFaultsInJobs() { std::filesystem::create_directory(folder_); }
  ~GpuFaultsInJobs() override { std::filesystem::remove_all(folder_); }

  void run(Operation operation, Mode mode, const char* output) const {
    JobSpec spec;
    spec.operation = operation;
    spec.input.path = folder_ / (operation == Operation::encrypt ? "data" : "data.enc");
    if (operation != Operation::verify) spec.output.path = folder_ / output;
    if (mode == Mode::ctr) spec.keys.format.kind = FormatKind::raw;
    spec.keys.key_file = spec.keys.new_key_file = folder_ / "key";
    spec.keys.new_context = "new";
    spec.output.sync = false;
    spec.engine.backend = Backend::gpu;
    spec.engine.lanes = {.fragment_bytes = 2 * mib, .streams = 4, .threads = 4};
    Communicator communicator({});
    Team team(communicator);
    Console console(false);
    run_job(spec, team, console, Gpus());
  }

  const Path folder_ = Path("/dev/shm") / ("aes_cluster-test-" + new_id());
};

TEST_F(GpuFaultsInJobs, EndTheJobAndNothingIsPublished) {
  write_whole(folder_ / "key", bytes_of(std::string(64, 'a')), 0600, {.durable = false});
  write_whole(folder_ / "data", samples_.data(plain_bytes), 0600, {.durable = false});
  run(Operation::encrypt, Mode::seal, "data.enc");
  const std::vector<std::pair<Operation, Mode>> kinds{
      {Operation::encrypt, Mode::seal}, {Operation::decrypt, Mode::open}, {Operation::verify, Mode::open},
      {Operation::rekey, Mode::open},   {Operation::rekey, Mode::seal},   {Operation::encrypt, Mode::ctr}};
  const char* const asked = std::getenv("AES_CLUSTER_FAULTY_JOBS");
  const unsigned tries = asked != nullptr ? narrow<unsigned>(std::stoul(asked)) : 24;
  unsigned caught = 0;
  for (unsigned attempt = 0; attempt < tries; ++attempt) {
    const std::pair<Operation, Mode> kind = kinds[attempt % kinds.size()];
    const auto round = narrow<unsigned>(attempt / kinds.size());
    arm(kind.second, kind.second != Mode::ctr && round % 2 == 1, round / 2);
    caught += catches([&] { run(kind.first, kind.second, "out"); }) ? 1U : 0U;
    ASSERT_EQ(names_in(folder_).size(), 3U);
  }
  EXPECT_EQ(caught, tries);
  std::cout << "caught " << caught << " of " << tries << "\n";
}

}  // namespace
}  // namespace aes_cluster

cudaError_t faulty_launch(const void* kernel, dim3 blocks, dim3 threads, void** arguments,
                          std::size_t shared_bytes, cudaStream_t stream) {
  using namespace aes_cluster;
  const Flip flip = armed ? flip_for(arguments, shared_bytes) : Flip();
  if (flip.during != nullptr || flip.after != nullptr) armed = false;
  flip_bit(flip.during, fault.bit, stream);
  const cudaError_t status = real_launch(kernel, blocks, threads, arguments, shared_bytes, stream);
  flip_bit(flip.during, fault.bit, stream);
  flip_bit(flip.after, fault.bit, stream);
  return status;
}
