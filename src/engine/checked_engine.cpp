#include "engine/checked_engine.hpp"

#include <fmt/core.h>

#include <numeric>

#include "core/error.hpp"
#include "core/openssl.hpp"
#include "engine/cpu_engine.hpp"

namespace aes_cluster {
namespace {

enum class Compared { everything, verdicts };

// Whether OpenSSL makes the same output of a task's input, and finds the same chunks of it damaged.
bool matches_openssl(const Task& task, Sample result, const RangeSet& damaged,
                     Compared compared = Compared::everything) {
  std::vector<std::uint8_t> expected(task.output_bytes());
  const RangeSet expected_damage = run_on_cpu(task, result.input, expected);
  const Range units{task.first_unit, task.first_unit + task.units()};
  return expected_damage.missing_from(units) == damaged.missing_from(units) &&
         (compared == Compared::verdicts || text_of(expected) == text_of(result.output));
}

// The tests that one kernel of an engine must pass before it is given any work.
class KnownAnswerTests {
 public:
  KnownAnswerTests(Engine& engine, std::uint64_t kernel_task_bytes)
      : engine_(engine), kernel_task_bytes_(kernel_task_bytes) {}

  void run(Mode mode) {
    const HostBuffer buffer = engine_.allocate(2 * known_answer_bytes);
    const Bytes first = buffer.bytes().first(known_answer_bytes);
    const Bytes second = buffer.bytes().last(known_answer_bytes);
    if (!is_ecb(mode)) expect_fips_197(first, second);
    fill_random(first);
    if (has_tags(mode)) {
      expect_round_trip(first, second, mode);
    } else {
      expect_as_openssl(example(mode, chunk_bytes + block_bytes), first, second);
    }
  }

 private:
  // A task whose key and IV are the key and the plaintext block of FIPS 197, appendix C.3.
  static Task example(Mode mode, std::uint64_t input_bytes) {
    Task task{.cipher = {.mode = mode, .key = Key(32)},
              .input_bytes = input_bytes,
              .last = true,
              .fragment = no_fragment};
    std::iota(task.cipher.key.bytes().begin(), task.cipher.key.bytes().end(), 0);
    for (std::size_t i = 0; i < block_bytes; ++i) task.cipher.iv[i] = static_cast<std::uint8_t>(0x11 * i);
    return task;
  }

  // CTR turns a block of zeros into the encryption of its IV, which is the answer that the standard prints.
  void expect_fips_197(Bytes input, Bytes output) {
    constexpr Block answer{0x8e, 0xa2, 0xb7, 0xca, 0x51, 0x67, 0x45, 0xbf,
                           0xea, 0xfc, 0x49, 0x90, 0x4b, 0x49, 0x60, 0x89};
    std::ranges::fill(input, 0);
    expect_as_openssl(example(Mode::ctr, block_bytes), input, output);
    expect(std::ranges::equal(output.first(block_bytes), answer));
  }

  // Seals a whole chunk and a short one, damages the first, and opens both. It reseals them if `mode` does.
  void expect_round_trip(Bytes plaintext, Bytes sealed, Mode mode) {
    const Task seal = example(Mode::seal, chunk_bytes + 1001);
    expect_as_openssl(seal, plaintext, sealed);
    sealed[0] ^= 1;
    expect_as_openssl(example(Mode::open, seal.output_bytes()), sealed, plaintext);
    if (mode != Mode::reseal) return;
    Task reseal = example(mode, seal.output_bytes());
    reseal.cipher.new_key = Key(32);
    fill_random(reseal.cipher.new_key.bytes());
    expect_as_openssl(reseal, sealed, plaintext);
  }

  void expect_as_openssl(const Task& task, ConstBytes input, Bytes output) {
    const Submission test{.task = task,
                          .input = {input.first(task.input_bytes)},
                          .output = {output.first(task.output_bytes())},
                          .kernel_task_bytes = kernel_task_bytes_};
    const RangeSet damaged = engine_.submit(test)->collect();
    expect(matches_openssl(task, {test.input.bytes, test.output.bytes}, damaged));
  }

  void expect(bool passed) const {
    if (!passed) throw wrong_result_error(engine_.device(), "in its known-answer test");
  }

  Engine& engine_;
  std::uint64_t kernel_task_bytes_;
};

// The units that make up one chunk of the task, chosen at random and counted from the task's first.
Range random_chunk(const Task& task) {
  if (task.units() == 0) return {};
  const std::uint64_t units = chunk_bytes / plain_unit_bytes(task.cipher.mode);
  const std::uint64_t first = random_number() % divide_up(task.units(), units) * units;
  return {first, std::min(first + units, task.units())};
}

// Whether the CPU can read both the input and the output once the task is done. It cannot if either is in GPU
// memory, or if the output replaces the input.
bool readable_afterwards(const Submission& submission) {
  return submission.input.residence.on_host() && submission.output.residence.on_host() &&
         submission.input.bytes.data() != submission.output.bytes.data();
}

class CheckedPending final : public Pending {
 public:
  CheckedPending(Engine& engine, Submission submission)
      : engine_(engine), submission_(std::move(submission)), sampled_units_(random_chunk(submission_.task)) {
    // The engine copies the sample as part of the task, so that the check needs no second wait for the GPU.
    if (!readable_afterwards(submission_) || submission_.verdicts_only) submission_.sample = sampled_units_;
    pending_ = engine_.submit(submission_);
  }

  RangeSet collect() override {
    RangeSet damaged = pending_->collect();
    if (!sampled_units_.empty()) check_sample(damaged);
    pending_.reset();
    for (const Range chunks : damaged.ranges()) {
      for (std::uint64_t chunk = chunks.begin; chunk < chunks.end; ++chunk) check_damaged(chunk);
    }
    return damaged;
  }

 private:
  void check_sample(const RangeSet& damaged) const {
    const Submission part = submission_.part(sampled_units_);
    const bool copied = !readable_afterwards(submission_);
    check(part.task, copied ? pending_->sample() : Sample{part.input.bytes, part.output.bytes}, damaged,
          Compared::everything);
  }

  // `chunk` is a number in the message.
  void check_damaged(std::uint64_t chunk) const {
    const std::uint64_t index = chunk - submission_.task.first_unit;
    const Submission part = submission_.part({index, index + 1});
    std::vector<std::uint8_t> input_copy, output_copy;
    const Sample result{on_host(part.input, input_copy),
                        on_host({part.output.bytes, part.output.residence}, output_copy)};
    check(part.task, result, RangeSet({chunk, chunk + 1}),
          submission_.verdicts_only ? Compared::verdicts : Compared::everything);
  }

  // The buffer itself if the CPU can read it, and otherwise a copy of it in `spare`.
  ConstBytes on_host(Located<ConstBytes> buffer, std::vector<std::uint8_t>& spare) const {
    if (buffer.residence.on_host()) return buffer.bytes;
    spare.resize(buffer.bytes.size());
    engine_.copy(buffer, {spare}, submission_.stream);
    return spare;
  }

  void check(const Task& part, Sample result, const RangeSet& damaged, Compared compared) const {
    if (matches_openssl(part, result, damaged, compared)) return;
    throw wrong_result_error(
        engine_.device(), fmt::format("near byte {}", part.first_unit * plain_unit_bytes(part.cipher.mode)));
  }

  Engine& engine_;
  Submission submission_;
  Range sampled_units_;
  std::unique_ptr<Pending> pending_;
};

class CheckedEngine final : public Engine {
 public:
  explicit CheckedEngine(std::unique_ptr<Engine> engine) : engine_(std::move(engine)) {}

  std::unique_ptr<Pending> submit(const Submission& submission) override {
    return std::make_unique<CheckedPending>(*engine_, submission);
  }

  HostBuffer allocate(std::size_t size) override { return engine_->allocate(size); }
  void forget_keys() override { engine_->forget_keys(); }
  [[nodiscard]] Pinner pinner() override { return engine_->pinner(); }
  [[nodiscard]] std::string device() const override { return engine_->device(); }
  [[nodiscard]] std::uint64_t most_plaintext_bytes(const Submission& submission) const override {
    return engine_->most_plaintext_bytes(submission);
  }
  void copy(Located<ConstBytes> from, Located<Bytes> to, std::optional<CallerStream> stream) override {
    engine_->copy(from, to, stream);
  }

 private:
  std::unique_ptr<Engine> engine_;
};

}  // namespace

Error wrong_result_error(std::string_view device, std::string_view where) {
  return {ExitCode::failure, fmt::format("{} computed a wrong result {}", device, where),
          "have this device checked; until then use another node, or --backend cpu"};
}

std::unique_ptr<Engine> checked_against_openssl(std::unique_ptr<Engine> engine, Mode mode) {
  for (const std::uint64_t bytes : engine->kernel_task_sizes()) KnownAnswerTests(*engine, bytes).run(mode);
  return std::make_unique<CheckedEngine>(std::move(engine));
}

}  // namespace aes_cluster
