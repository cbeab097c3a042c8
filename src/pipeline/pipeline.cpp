#include "pipeline/pipeline.hpp"

#include <atomic>

#include "core/error.hpp"

namespace aes_cluster {
namespace {

class Unsupervised final : public Supervisor {
 public:
  void halt() override {}
  [[nodiscard]] bool halted() const override { return false; }
  [[nodiscard]] bool stopping() const override { return false; }
  void add_progress(std::uint64_t /*bytes*/) override {}
};

struct Submitted {
  LoadedFragment loaded;
  ConstBytes wanted_output;
  std::unique_ptr<Pending> pending;  // after the loan, so that the engine has done with that first
};

Submitted submit(Engine& engine, LoadedFragment loaded, Bytes input_buffer, Bytes output_buffer,
                 Trace* trace) {
  const Fragment& fragment = loaded.fragment;
  const std::size_t page = page_bytes();
  // The sink's bytes come after those that are skipped.
  const std::size_t start = (loaded.output_offset + page - fragment.skipped % page) % page;
  const Bytes read = input_buffer.subspan(loaded.input_offset, fragment.task.input_bytes);
  const Located<Bytes> output =
      loaded.output.value_or(Located<Bytes>{output_buffer.subspan(start, fragment.task.output_bytes())});
  const ConstBytes wanted_output = output.bytes.subspan(fragment.skipped, fragment.output.size());
  if (loaded.expand) {
    auto finished = std::make_unique<Finished>(loaded.expand(output.host_bytes(), trace));
    return {std::move(loaded), wanted_output, std::move(finished)};
  }
  fragment.pad(read);
  std::unique_ptr<Pending> pending = engine.submit(
      {.task = fragment.task,
       .input = loaded.input.value_or(Located<ConstBytes>{loaded.loan ? loaded.loan->bytes() : read}),
       .output = output,
       .input_may_change = loaded.loan != nullptr,
       .verdicts_only = loaded.verdicts_only});
  return {std::move(loaded), wanted_output, std::move(pending)};
}

void finish(const Pipeline::Round& round, Submitted& submitted) {
  RangeSet damaged;
  try {
    damaged = std::exchange(submitted.pending, {})->collect();
  } catch (const Error& error) {
    if (!submitted.loaded.loan) throw named(round.subject, error);
    if (round.source.fail_if_changed(submitted.loaded)) return;
    // A write through another process's mapping need leave no trace.
    throw named(round.subject,
                error.with_hint(error.hint() + "; but first make sure that nothing is writing to the input"));
  }
  round.sink.put(submitted.loaded, submitted.wanted_output, damaged);
}

}  // namespace

Pipeline::Pipeline(Supervisor& supervisor, Mode mode, const std::vector<Crew>& crews)
    : supervisor_(supervisor) {
  for (const Crew& crew : crews) {
    for (unsigned i = 0; i < crew.lanes; ++i) lanes_.emplace_back().crew = crew;
  }
  // Each lane's own thread allocates, so pinning runs in parallel and the pages lie near a core that works.
  // A failure here need not be the end of the job, so it does not halt the supervisor.
  Unsupervised alone;
  in_each_lane(alone, all_lanes, [&](unsigned lane) {
    const Crew& crew = lanes_[lane].crew;
    const std::size_t pages = divide_up(task_buffer_bytes(mode, crew.fragment_units), page_bytes()) + 1;
    lanes_[lane].buffers = crew.engine->allocate(2 * pages * page_bytes());
  });
}

void Pipeline::in_each_lane(Supervisor& supervisor, unsigned most_lanes,
                            const std::function<void(unsigned lane)>& work) {
  in_parallel(supervisor, narrow<unsigned>(std::min<std::size_t>(lanes_.size(), most_lanes)),
              [&](unsigned lane) {
                const BoundThread bound(lanes_[lane].crew.cores);
                work(lane);
              });
}

void Pipeline::on_every_lane(const LaneWork& work, unsigned most_lanes) {
  in_each_lane(supervisor_, most_lanes, [&](unsigned lane) {
    const Bytes both = lanes_[lane].buffers->bytes();
    work(lane, both.first(both.size() / 2), both.last(both.size() / 2));
  });
}

bool Pipeline::run(const Round& round) {
  std::atomic<bool> exhausted{false};
  on_every_lane(
      [&](unsigned lane, Bytes input, Bytes output) {
        if (run_lane(round, lane, input, output)) exhausted = true;
      },
      round.most_lanes);
  return exhausted;
}

bool Pipeline::run_lane(const Round& round, unsigned lane, Bytes input, Bytes output) {
  const Crew& crew = lanes_[lane].crew;
  Engine& engine = round.detour != nullptr ? *round.detour : *crew.engine;
  const FragmentRequest request{lane, crew.fragment_units, input, crew.takes_loans, engine.pinner()};
  bool exhausted = false;
  bool goes_on = true;
  while (goes_on && !exhausted && !supervisor_.halted() && !supervisor_.stopping()) {
    std::vector<Submitted> submitted;
    while (!exhausted && submitted.size() < round.batch) {
      std::optional<LoadedFragment> loaded = round.source.next(request);
      exhausted = !loaded;
      if (!loaded) break;
      // An engine knows no file, but what expands a fragment names its own.
      const std::string_view subject = loaded->expand ? std::string_view() : round.subject;
      submitted.push_back(
          naming(subject, [&] { return submit(engine, std::move(*loaded), input, output, round.trace); }));
    }
    for (Submitted& each : submitted) {
      finish(round, each);
      const std::uint64_t bytes = each.loaded.fragment.plaintext_bytes();
      supervisor_.add_progress(bytes);
      goes_on = round.goes_on(bytes);
    }
  }
  return exhausted;
}

}  // namespace aes_cluster
