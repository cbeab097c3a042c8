#include "api/checked_worker.hpp"

#include <fmt/core.h>

#include "core/error.hpp"
#include "engine/checked_engine.hpp"
#include "format/plan.hpp"

namespace aes_cluster {
namespace {

// A worker in the form that the known-answer tests take.
class WorkerEngine final : public Engine {
 public:
  WorkerEngine(StreamWorker& worker, std::uint64_t kernel_bytes)
      : worker_(worker), kernel_bytes_(kernel_bytes) {}

  HostBuffer allocate(std::size_t size) override { return HostBuffer::pageable(size); }

  std::unique_ptr<Pending> submit(const Task& task, ConstBytes input, Bytes output) override {
    Excerpt unused{{0, 1}};
    return std::make_unique<Finished>(
        worker_.run(task, kernel_bytes_, input.data(), output.data(), {}, unused));
  }

  [[nodiscard]] std::string device() const override { return worker_.device(); }

 private:
  StreamWorker& worker_;
  std::uint64_t kernel_bytes_;
};

}  // namespace

CheckedWorker::CheckedWorker(std::unique_ptr<StreamWorker> worker) : worker_(std::move(worker)) {
  for (const std::uint64_t kernel_bytes : {known_answer_bytes, unbounded})
    checked_against_openssl(std::make_unique<WorkerEngine>(*worker_, kernel_bytes));
}

RangeSet CheckedWorker::run(const Task& task, const std::uint8_t* input, std::uint8_t* output,
                            CallerStream stream) {
  const Mode mode = task.cipher.mode;
  const std::uint64_t step = worker_->most_bytes(input, output) / plain_unit_bytes(mode);
  RangeSet damaged;
  for (Range units; units.end < task.units();) {
    units = {units.end, units.end + step};
    // An empty last chunk goes with the fragment before it, and saves a launch.
    if (units.end * plain_unit_bytes(mode) >= task.plaintext_bytes()) units.end = task.units();
    damaged.add(run_fragment(task.part(units), input + units.begin * input_unit_bytes(mode),
                             output + units.begin * output_unit_bytes(mode), stream));
  }
  return damaged;
}

RangeSet CheckedWorker::run_fragment(const Task& task, const std::uint8_t* input, std::uint8_t* output,
                                     CallerStream stream) {
  Excerpt sample{random_sample(task)};
  RangeSet damaged = worker_->run(task, task.input_bytes, input, output, stream, sample);
  check(task, sample, damaged);
  for (const Range chunks : damaged.ranges()) {
    for (std::uint64_t i = chunks.begin - task.first_unit; i < chunks.end - task.first_unit; ++i) {
      const Task chunk = task.part({i, i + 1});
      std::vector<std::uint8_t> sealed(chunk.input_bytes);
      std::vector<std::uint8_t> plain(chunk.output_bytes());
      copy(sealed.data(), input + i * sealed_chunk_bytes, sealed.size(), stream);
      copy(plain.data(), output + i * chunk_bytes, plain.size(), stream);
      check(task, {{i, i + 1}, sealed, plain}, RangeSet(chunks));
    }
  }
  return damaged;
}

void CheckedWorker::check(const Task& task, const Excerpt& excerpt, const RangeSet& damaged) const {
  const Task part = task.part(excerpt.units);
  if (matches_openssl(part, excerpt.input, excerpt.output, damaged)) return;
  throw Error(ExitCode::failure, fmt::format("{} computed a wrong result near byte {}", worker_->device(),
                                             part.first_unit * plain_unit_bytes(task.cipher.mode)));
}

}  // namespace aes_cluster
