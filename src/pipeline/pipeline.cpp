#include "pipeline/pipeline.hpp"

#include <atomic>

#include "core/error.hpp"
#include "core/trace.hpp"

namespace aes_cluster {

Pipeline::Pipeline(Supervisor& supervisor, Engine& engine, unsigned lanes, std::size_t buffer_bytes)
    : supervisor_(supervisor), buffer_bytes_(divide_up(buffer_bytes, 4 * kib) * 4 * kib), buffers_(lanes) {
  // Each lane's own thread allocates, so pinning runs in parallel and the pages lie near a core that works.
  in_parallel(supervisor_, lanes,
              [&](unsigned lane) { buffers_[lane] = engine.allocate(2 * buffer_bytes_); });
}

void Pipeline::on_every_lane(const LaneWork& work) {
  in_parallel(supervisor_, narrow<unsigned>(buffers_.size()), [&](unsigned lane) {
    const Bytes both = buffers_[lane]->bytes();
    work(lane, both.first(buffer_bytes_), both.last(buffer_bytes_));
  });
}

bool Pipeline::run(const Round& round) {
  std::atomic<bool> exhausted{false};
  on_every_lane([&](unsigned lane, Bytes input, Bytes output) {
    if (run_lane(round, lane, input, output)) exhausted = true;
  });
  return exhausted;
}

bool Pipeline::run_lane(const Round& round, unsigned lane, Bytes input, Bytes output) {
  bool exhausted = false;
  while (!exhausted && !supervisor_.halted() && !supervisor_.stopping()) {
    std::vector<std::pair<Fragment, std::unique_ptr<Pending>>> submitted;
    while (!exhausted && submitted.size() < round.batch) {
      const std::optional<Fragment> fragment = round.source.next(lane, input);
      exhausted = !fragment;
      if (exhausted) break;
      fragment->pad(input);
      const Task& task = fragment->task;
      submitted.emplace_back(*fragment, naming(round.subject, [&] {
        return round.engine.submit(task, input.first(task.input_bytes), output.first(task.output_bytes()));
      }));
    }
    for (auto& each : submitted) {
      const Fragment& fragment = each.first;
      const RangeSet damaged =
          naming(round.subject, [&] { return std::exchange(each.second, {})->collect(); });
      round.sink.put(fragment, output.subspan(fragment.skipped, fragment.output.size()), damaged);
      supervisor_.add_progress(fragment.plaintext_bytes());
    }
    if (now_ns() >= round.until_ns) break;
  }
  return exhausted;
}

}  // namespace aes_cluster
