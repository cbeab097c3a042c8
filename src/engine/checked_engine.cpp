#include "engine/checked_engine.hpp"

#include <fmt/core.h>

#include <numeric>

#include "core/error.hpp"
#include "core/openssl.hpp"
#include "engine/cpu_engine.hpp"

namespace aes_cluster {
namespace {

[[noreturn]] void reject(const Engine& engine, const std::string& where) {
  throw Error(ExitCode::failure, fmt::format("{} computed a wrong result {}", engine.device(), where),
              "have this device checked; until then use another node, or --backend cpu");
}

bool part_matches(const Task& task, Range units, ConstBytes input, ConstBytes output,
                  const RangeSet& damaged) {
  const Mode mode = task.cipher.mode;
  const Task part = task.part(units);
  return matches_openssl(part, input.subspan(units.begin * input_unit_bytes(mode), part.input_bytes),
                         output.subspan(units.begin * output_unit_bytes(mode), part.output_bytes()), damaged);
}

class CheckedPending final : public Pending {
 public:
  CheckedPending(Engine& engine, const Task& task, ConstBytes input, Bytes output)
      : engine_(engine),
        task_(task),
        input_(input),
        output_(output),
        pending_(engine.submit(task, input, output)) {}

  RangeSet collect() override {
    RangeSet damaged = pending_->collect();
    pending_.reset();
    if (task_.units() == 0) return damaged;
    check(random_sample(task_), damaged);
    for (const Range chunks : damaged.ranges()) {
      check({chunks.begin - task_.first_unit, chunks.end - task_.first_unit}, damaged);
    }
    return damaged;
  }

 private:
  void check(Range units, const RangeSet& damaged) const {
    if (part_matches(task_, units, input_, output_, damaged)) return;
    const std::uint64_t unit_bytes = plain_unit_bytes(task_.cipher.mode);
    reject(engine_, fmt::format("near byte {}", (task_.first_unit + units.begin) * unit_bytes));
  }

  const Engine& engine_;
  Task task_;
  ConstBytes input_;
  ConstBytes output_;
  std::unique_ptr<Pending> pending_;
};

class CheckedEngine final : public Engine {
 public:
  CheckedEngine(std::unique_ptr<Engine> engine, Mode mode) : engine_(std::move(engine)) {
    const HostBuffer buffer = engine_->allocate(2 * known_answer_bytes);
    const Bytes first = buffer.bytes().first(known_answer_bytes);
    const Bytes second = buffer.bytes().last(known_answer_bytes);
    if (!is_ecb(mode)) pass_fips_197(first, second);
    if (has_tags(mode)) pass_round_trip(first, second);
    if (has_tags(mode)) return;
    fill_random(first);
    pass(example(mode, chunk_bytes + block_bytes), first, second);
  }

  HostBuffer allocate(std::size_t size) override { return engine_->allocate(size); }

  std::unique_ptr<Pending> submit(const Task& task, ConstBytes input, Bytes output) override {
    return std::make_unique<CheckedPending>(*engine_, task, input, output);
  }

  [[nodiscard]] std::string device() const override { return engine_->device(); }

 private:
  // The key and the block of FIPS 197, appendix C.3.
  static Task example(Mode mode, std::uint64_t input_bytes) {
    Task task{.cipher = {.mode = mode, .key = Key(32)},
              .input_bytes = input_bytes,
              .last = true,
              .fragment = no_fragment};
    std::iota(task.cipher.key.bytes().begin(), task.cipher.key.bytes().end(), 0);
    for (std::size_t i = 0; i < block_bytes; ++i) task.cipher.iv[i] = static_cast<std::uint8_t>(0x11 * i);
    return task;
  }

  void pass_fips_197(Bytes input, Bytes output) {
    constexpr Block answer{0x8e, 0xa2, 0xb7, 0xca, 0x51, 0x67, 0x45, 0xbf,
                           0xea, 0xfc, 0x49, 0x90, 0x4b, 0x49, 0x60, 0x89};
    std::ranges::fill(input, 0);
    pass(example(Mode::ctr, block_bytes), input, output);
    if (!std::ranges::equal(output.first(block_bytes), answer)) reject(*engine_, "in its known-answer test");
  }

  // A whole chunk and a short one, sealed, then opened with the first damaged.
  void pass_round_trip(Bytes plaintext, Bytes sealed) {
    const Task seal = example(Mode::seal, chunk_bytes + 1001);
    fill_random(plaintext);
    pass(seal, plaintext, sealed);
    sealed[0] ^= 1;
    pass(example(Mode::open, seal.output_bytes()), sealed, plaintext);
  }

  void pass(const Task& task, ConstBytes input, Bytes output) {
    const RangeSet damaged =
        engine_->submit(task, input.first(task.input_bytes), output.first(task.output_bytes()))->collect();
    if (!part_matches(task, {0, task.units()}, input, output, damaged)) {
      reject(*engine_, "in its known-answer test");
    }
  }

  std::unique_ptr<Engine> engine_;
};

}  // namespace

Range random_sample(const Task& task) {
  const std::uint64_t units = chunk_bytes / plain_unit_bytes(task.cipher.mode);
  const std::uint64_t first = random_number() % divide_up(task.units(), units) * units;
  return {first, std::min(first + units, task.units())};
}

bool matches_openssl(const Task& task, ConstBytes input, ConstBytes output, const RangeSet& damaged) {
  std::vector<std::uint8_t> expected(task.output_bytes());
  const RangeSet expected_damage = run_on_cpu(task, input, expected);
  const Range units{task.first_unit, task.first_unit + task.units()};
  return expected_damage.missing_from(units) == damaged.missing_from(units) &&
         text_of(expected) == text_of(output);
}

std::unique_ptr<Engine> checked_against_openssl(std::unique_ptr<Engine> engine, Mode mode) {
  return std::make_unique<CheckedEngine>(std::move(engine), mode);
}

}  // namespace aes_cluster
