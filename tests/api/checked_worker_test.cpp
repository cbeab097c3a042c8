#include "api/checked_worker.hpp"

#include "buffers.hpp"
#include "core/error.hpp"
#include "engine/cpu_engine.hpp"

namespace aes_cluster::test {
namespace {

using Fault = std::function<void(const Task&, Bytes output, RangeSet& damaged)>;

// OpenSSL in a GPU's place, with fragments of four chunks and a fault.
class FaultyWorker final : public StreamWorker {
 public:
  explicit FaultyWorker(const Fault& fault, Range faulty_sizes = {0, ~0UL})
      : fault_(fault), faulty_sizes_(faulty_sizes) {}

  [[nodiscard]] std::uint64_t most_bytes(const void*, const void*) const override { return 4 * chunk_bytes; }

  RangeSet run(const Task& task, std::uint64_t kernel_bytes, const std::uint8_t* input, std::uint8_t* output,
               CallerStream, Excerpt& excerpt) override {
    const Bytes written(output, task.output_bytes());
    RangeSet damaged = run_on_cpu(task, {input, task.input_bytes}, written);
    if (fault_ && kernel_bytes >= faulty_sizes_.begin && kernel_bytes <= faulty_sizes_.end)
      fault_(task, written, damaged);
    const Task part = task.part(excerpt.units);
    excerpt.input = {input + excerpt.units.begin * input_unit_bytes(task.cipher.mode), part.input_bytes};
    excerpt.output =
        written.subspan(excerpt.units.begin * output_unit_bytes(task.cipher.mode), part.output_bytes());
    return damaged;
  }

  void copy(void* to, const void* from, std::size_t size, CallerStream) override {
    std::copy_n(static_cast<const char*>(from), size, static_cast<char*>(to));
  }

  [[nodiscard]] std::string device() const override { return "the faulty GPU"; }

 private:
  const Fault& fault_;
  Range faulty_sizes_;  // of the tasks whose kernel has the fault
};

class CheckedWorkers : public testing::Test {
 protected:
  static Task task_of(Mode mode, std::uint64_t bytes) { return {{mode, Key(32)}, 5, bytes, true}; }

  std::vector<std::uint8_t> run(const Task& task, const std::vector<std::uint8_t>& input) {
    std::vector<std::uint8_t> output(task.output_bytes());
    damaged = worker.run(task, input.data(), output.data(), {});
    return output;
  }

  Fault fault;
  CheckedWorker worker{std::make_unique<FaultyWorker>(fault)};
  RangeSet damaged;
  std::vector<std::uint8_t> plain = std::vector<std::uint8_t>(12 * chunk_bytes, 7);
};

TEST_F(CheckedWorkers, CutATaskIntoFragments) {
  for (const Mode mode : {Mode::seal, Mode::ctr}) {
    for (const std::uint64_t size :
         {1UL, 4 * chunk_bytes - 1, 4 * chunk_bytes, 4 * chunk_bytes + 1, plain.size()}) {
      const Task task = task_of(mode, size);
      std::vector<std::uint8_t> expected(task.output_bytes());
      run_on_cpu(task, ConstBytes(plain).first(size), expected);
      EXPECT_TRUE(run(task, plain) == expected) << size;
    }
  }
  std::vector<std::uint8_t> sealed = run(task_of(Mode::seal, plain.size()), plain);
  sealed[9 * sealed_chunk_bytes] ^= 1;
  run(task_of(Mode::open, sealed.size()), sealed);
  EXPECT_EQ(damaged, RangeSet({14, 15}));
}

TEST_F(CheckedWorkers, CatchAWrongKeystreamInAnyFragment) {
  std::uint64_t faulty_fragment = 0;
  fault = [&](const Task& task, Bytes output, RangeSet&) {
    if (task.first_unit != faulty_fragment) return;
    for (std::size_t at = 0; at < output.size(); at += 1000) output[at] ^= 1;
  };
  EXPECT_THROW(CheckedWorker(std::make_unique<FaultyWorker>(fault)), Error);
  for (faulty_fragment = 5; faulty_fragment <= 13; faulty_fragment += 4)
    EXPECT_THROW(run(task_of(Mode::seal, plain.size() - 1), plain), Error);
}

TEST_F(CheckedWorkers, TryTheKernelOfEachSizeAtTheStart) {
  fault = [](const Task&, Bytes output, RangeSet&) { output[0] ^= 1; };
  for (const Range sizes : {Range{0, mib}, Range{128 * mib, ~0UL}})
    EXPECT_THROW(CheckedWorker(std::make_unique<FaultyWorker>(fault, sizes)), Error) << sizes.begin;
}

TEST_F(CheckedWorkers, DoNotBlameASoundChunk) {
  const std::vector<std::uint8_t> sealed = run(task_of(Mode::seal, plain.size()), plain);
  fault = [](const Task& task, Bytes, RangeSet& failed) {
    if (task.first_unit == 9) failed.add({10, 11});
  };
  EXPECT_THROW(run(task_of(Mode::open, sealed.size()), sealed), Error);
}

}  // namespace
}  // namespace aes_cluster::test
