// The check, on the buffers that the library gives it: in GPU memory, in place, and larger than one launch.

#include "engine/checked_engine.hpp"

#include <gtest/gtest.h>

#include "core/error.hpp"
#include "engine/cpu_engine.hpp"

namespace aes_cluster {
namespace {

using Data = std::vector<std::uint8_t>;
using Fault = std::function<void(const Task&, Bytes output, RangeSet& damaged)>;
using Kind = Residence::Kind;

// The pretend GPU keeps each byte inverted in its memory, so a check that read it there would get nonsense.
Data converted(Located<ConstBytes> buffer) {
  Data bytes(buffer.bytes.begin(), buffer.bytes.end());
  if (!buffer.residence.on_host()) std::ranges::transform(bytes, bytes.begin(), std::bit_not());
  return bytes;
}

void store(ConstBytes bytes, Located<Bytes> to) {
  std::ranges::copy(converted({bytes, to.residence}), to.bytes.begin());
}

// OpenSSL in a GPU's place, with fragments of four chunks and a fault.
class FaultyEngine final : public Engine {
 public:
  // Only the kernels for tasks of `faulty_sizes` have the fault.
  explicit FaultyEngine(const Fault& fault, Range faulty_sizes = {0, unbounded})
      : fault_(fault), faulty_sizes_(faulty_sizes) {}

  HostBuffer allocate(std::size_t size) override { return HostBuffer::pageable(size); }
  [[nodiscard]] std::string device() const override { return "the faulty GPU"; }
  [[nodiscard]] std::uint64_t most_plaintext_bytes(const Submission&) const override {
    return 4 * chunk_bytes;
  }
  [[nodiscard]] std::vector<std::uint64_t> kernel_task_sizes() const override { return {0, gib}; }
  void copy(Located<ConstBytes> from, Located<Bytes> to, std::optional<CallerStream>) override {
    store(converted(from), to);
  }

  std::unique_ptr<Pending> submit(const Submission& submission) override {
    auto done = std::make_unique<Done>(submission);
    const std::uint64_t size = std::max(submission.task.input_bytes, submission.kernel_task_bytes);
    if (fault_ && size >= faulty_sizes_.begin && size <= faulty_sizes_.end)
      fault_(submission.task, done->output, done->damaged);
    store(done->output, submission.output);
    return done;
  }

 private:
  struct Done final : Pending {
    explicit Done(const Submission& submission)
        : task(submission.task),
          sampled(submission.sample),
          input(converted(submission.input)),
          output(task.output_bytes()),
          damaged(run_on_cpu(task, input, output)) {}

    RangeSet collect() override { return damaged; }
    [[nodiscard]] Sample sample() const override {
      return {part_of(ConstBytes(input), task.input_range(sampled)),
              part_of(ConstBytes(output), task.output_range(sampled))};
    }

    Task task;
    Range sampled;
    Data input, output;
    RangeSet damaged;
  };

  const Fault& fault_;
  Range faulty_sizes_;
};

struct Places {
  Kind input;
  Kind output;
};

void PrintTo(const Places& places, std::ostream* out) {
  const auto name = [](Kind kind) { return kind == Kind::host ? "host" : "device"; };
  *out << name(places.input) << "_to_" << name(places.output);
}

class CheckedEngines : public testing::TestWithParam<Places> {
 protected:
  static Task task_of(Mode mode, std::uint64_t bytes) { return {{mode, Key(32)}, 5, bytes, true}; }

  Data run(const Task& task, const Data& input) {
    const Data stored = converted({input, from});
    Data output(task.output_bytes());
    damaged = run_in_fragments(*engine, {task, {stored, from}, {output, to}});
    return converted({output, to});
  }

  Data run_in_place(const Task& task, const Data& input) {
    Data data = converted({input, from});
    damaged = run_in_fragments(*engine, {task, {data, from}, {data, from}});
    return converted({data, from});
  }

  const Residence from{GetParam().input}, to{GetParam().output};
  Fault fault;
  std::unique_ptr<Engine> engine = checked_against_openssl(std::make_unique<FaultyEngine>(fault));
  RangeSet damaged;
  Data plain = Data(12 * chunk_bytes, 7);
};

TEST_P(CheckedEngines, CutATaskIntoFragments) {
  for (const Mode mode : {Mode::seal, Mode::ctr}) {
    for (const std::uint64_t size :
         {1UL, 4 * chunk_bytes - 1, 4 * chunk_bytes, 4 * chunk_bytes + 1, plain.size()}) {
      const Task task = task_of(mode, size);
      Data expected(task.output_bytes());
      run_on_cpu(task, ConstBytes(plain).first(size), expected);
      EXPECT_TRUE(run(task, plain) == expected) << size;
    }
  }
  Data sealed = run(task_of(Mode::seal, plain.size()), plain);
  sealed[9 * sealed_chunk_bytes] ^= 1;
  run(task_of(Mode::open, sealed.size()), sealed);
  EXPECT_EQ(damaged, RangeSet({14, 15}));
}

TEST_P(CheckedEngines, CatchAWrongKeystreamInAnyFragment) {
  std::uint64_t faulty_fragment = 0;
  fault = [&](const Task& task, Bytes output, RangeSet&) {
    if (task.first_unit != faulty_fragment) return;
    for (std::size_t at = 0; at < output.size(); at += 1000) output[at] ^= 1;
  };
  EXPECT_THROW(checked_against_openssl(std::make_unique<FaultyEngine>(fault)), Error);
  for (faulty_fragment = 5; faulty_fragment <= 13; faulty_fragment += 4)
    EXPECT_THROW(run(task_of(Mode::seal, plain.size() - 1), plain), Error);
}

TEST_P(CheckedEngines, CheckCtrInPlace) {
  const Task task = task_of(Mode::ctr, plain.size());
  EXPECT_TRUE(run_in_place(task, plain) == run(task, plain));
  fault = [](const Task&, Bytes output, RangeSet&) { std::ranges::fill(output, 0); };
  EXPECT_THROW(run_in_place(task, plain), Error);
}

TEST_P(CheckedEngines, TryTheKernelOfEachSizeAtTheStart) {
  fault = [](const Task&, Bytes output, RangeSet&) { output[0] ^= 1; };
  for (const Range sizes : {Range{0, mib}, Range{128 * mib, unbounded}})
    EXPECT_THROW(checked_against_openssl(std::make_unique<FaultyEngine>(fault, sizes)), Error) << sizes.begin;
}

TEST_P(CheckedEngines, DoNotBlameASoundChunk) {
  const Data sealed = run(task_of(Mode::seal, plain.size()), plain);
  fault = [](const Task& task, Bytes, RangeSet& failed) {
    if (task.first_unit == 9) failed.add({10, 11});
  };
  EXPECT_THROW(run(task_of(Mode::open, sealed.size()), sealed), Error);
}

INSTANTIATE_TEST_SUITE_P(Pretend, CheckedEngines,
                         testing::Values(Places{Kind::host, Kind::host}, Places{Kind::device, Kind::device},
                                         Places{Kind::device, Kind::host}, Places{Kind::host, Kind::device}),
                         testing::PrintToStringParamName());

TEST(CpuEngine, RefusesGpuMemory) {
  Data data(block_bytes);
  const Submission submission{{{Mode::ctr, Key(32)}, 0, data.size()}, {data}, {data, {Kind::device}}};
  EXPECT_THROW(make_cpu_engine()->submit(submission), std::logic_error);
}

}  // namespace
}  // namespace aes_cluster
