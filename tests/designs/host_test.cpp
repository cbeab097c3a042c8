// The designs' kernels, whole, with host threads for a block's threads.

#include <barrier>
#include <thread>

#include "cases.hpp"
#include "core/error.hpp"
#include "cuda/designs/catalog.hpp"
#include "cuda/designs/expanded_key.hpp"
#include "cuda/designs/serial.hpp"

namespace aes_cluster::designs {
namespace {

struct HostKernel {
  void (*run)(const ThreadContext&, const Job&, u32 block, u32 blocks);
  u32 public_bytes;
  u32 (*shared_bytes)(u32 threads);
};

template <class Tiles>
constexpr HostKernel host_kernel{Tiles::run, Tiles::Core::public_bytes, Tiles::shared_bytes};

thread_local std::barrier<>* block_barrier = nullptr;

void run_block(const HostKernel& kernel, ThreadContext context, const Job& job, u32 block, u32 blocks) {
  constexpr u32 guard_bytes = 64;
  const u32 shared_bytes = kernel.shared_bytes(context.threads);
  Data shared(shared_bytes + guard_bytes, 0xa5);
  context.shared = shared.data();
  context.host_barrier = [] { block_barrier->arrive_and_wait(); };
  std::barrier<> barrier(context.threads);
  {
    std::vector<std::jthread> threads;
    for (; context.thread < context.threads; ++context.thread) {
      threads.emplace_back([&, context] {
        block_barrier = &barrier;
        kernel.run(context, job, block, blocks);
      });
    }
  }
  Data wiped(shared_bytes - kernel.public_bytes);
  wiped.resize(wiped.size() + guard_bytes, 0xa5);
  EXPECT_TRUE(Data(shared.begin() + kernel.public_bytes, shared.end()) == wiped)
      << "secrets stay in shared memory";
}

Runner runner_of(const HostKernel& kernel, u32 threads, u32 blocks) {
  return [=](const Task& task, ConstBytes input, Bytes output) {
    ExpandedKey key;
    expand_key(task.cipher, key);
    std::vector<u32> spread(segment_words * blowfish_box_words);
    for (u32 i = 0; i < blowfish_box_words; ++i) spread[segment_words * i] = key.boxes[i];
    ThreadContext context = host_context(key, rounds_of(task.cipher));
    context.threads = threads;
    context.spread_boxes = spread.data();
    for (u32 block = 0; block < blocks; ++block)
      run_block(kernel, context, job_of(task, input.data(), output.data()), block, blocks);
  };
}

void for_each_kernel(const std::function<void(const HostKernel&, Mode)>& check) {
  for_each_design([&](const Listing& listing, auto code) {
    using Decrypting = typename decltype(code)::Decrypting;
    SCOPED_TRACE(listing.name);
    const HostKernel encrypting = host_kernel<typename decltype(code)::Encrypting>;
    check(encrypting, listing.mode);
    if (listing.mode == Mode::aes_ecb_encrypt) check(encrypting, Mode::ctr);
    if constexpr (!std::is_void_v<Decrypting>) {
      check(host_kernel<Decrypting>,
            is_blowfish(listing.mode) ? Mode::blowfish_decrypt : Mode::aes_ecb_decrypt);
    }
  });
}

TEST(HostDesigns, PassTheKnownAnswers) {
  for_each_kernel(
      [](const HostKernel& kernel, Mode mode) { expect_known_answers(runner_of(kernel, 8, 1), mode); });
}

TEST(HostDesigns, MatchOpensslAtRaggedLengths) {
  for_each_kernel([](const HostKernel& kernel, Mode mode) {
    expect_openssl_results(runner_of(kernel, 8, 2), mode, {1, 17, 127, 128, 129, 478});
    expect_openssl_results(runner_of(kernel, 40, 1), mode, {1001});
  });
}

TEST(SerialBaseline, MatchesOpenssl) {
  for (const Mode mode : {Mode::ctr, Mode::aes_ecb_encrypt, Mode::aes_ecb_decrypt}) {
    expect_known_answers(run_serial_tables, mode);
    expect_openssl_results(run_serial_tables, mode, {1, 15, 16, 17, 4099, 65537});
  }
}

TEST(BlowfishKeys, EveryLengthMatchesOpenssl) {
  const Runner run = runner_of(host_kernel<Tiled<Blowfish<BoxLayout::global>, Access::vectors>>, 1, 1);
  for (std::size_t bytes = 4; bytes <= 56; ++bytes) {
    Task task{.cipher = {.mode = Mode::blowfish_encrypt, .key = Key(bytes)}, .input_bytes = 24, .last = true};
    fill_random(task.cipher.key.bytes());
    const Data input(task.input_bytes, 7);
    EXPECT_EQ(output_of(run, task, input), output_of(run_on_cpu, task, input)) << bytes;
  }
  ExpandedKey key;
  EXPECT_THROW(expand_key({.mode = Mode::blowfish_encrypt, .key = Key(3)}, key), Error);
  EXPECT_THROW(expand_key({.mode = Mode::aes_ecb_encrypt, .key = Key(56)}, key), Error);
}

}  // namespace
}  // namespace aes_cluster::designs
