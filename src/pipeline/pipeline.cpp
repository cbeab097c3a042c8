#include "pipeline/pipeline.hpp"

#include <atomic>

#include "core/error.hpp"
#include "core/trace.hpp"

namespace aes_cluster {
namespace {

struct Submitted {
  Fragment fragment;
  ConstBytes wanted_output;
  std::unique_ptr<Pending> pending;
};

Submitted submit(const Pipeline::Round& round, const LoadedFragment& loaded, Bytes input_buffer,
                 Bytes output_buffer) {
  const Fragment& fragment = loaded.fragment;
  const std::size_t page = page_bytes();
  // The sink's bytes come after those that are skipped.
  const std::size_t start = (loaded.output_offset + page - fragment.skipped % page) % page;
  const Bytes input = input_buffer.subspan(loaded.input_offset, fragment.task.input_bytes);
  const Bytes output = output_buffer.subspan(start, fragment.task.output_bytes());
  fragment.pad(input);
  return {fragment, output.subspan(fragment.skipped, fragment.output.size()),
          naming(round.subject, [&] { return round.engine.submit(fragment.task, input, output); })};
}

}  // namespace

Pipeline::Pipeline(Supervisor& supervisor, Engine& engine, unsigned lanes, std::size_t buffer_bytes)
    : supervisor_(supervisor),
      buffer_bytes_((divide_up(buffer_bytes, page_bytes()) + 1) * page_bytes()),
      buffers_(lanes) {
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
    std::vector<Submitted> submitted;
    while (!exhausted && submitted.size() < round.batch) {
      const std::optional<LoadedFragment> loaded = round.source.next(lane, input);
      exhausted = !loaded;
      if (loaded) submitted.push_back(submit(round, *loaded, input, output));
    }
    for (Submitted& each : submitted) {
      const RangeSet damaged =
          naming(round.subject, [&] { return std::exchange(each.pending, {})->collect(); });
      round.sink.put(each.fragment, each.wanted_output, damaged);
      supervisor_.add_progress(each.fragment.plaintext_bytes());
    }
    if (now_ns() >= round.until_ns) break;
  }
  return exhausted;
}

}  // namespace aes_cluster
