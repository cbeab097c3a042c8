#include "run/crew.hpp"

#include <fmt/core.h>

#include "cuda/gpu.hpp"
#include "engine/checked_engine.hpp"
#include "engine/cpu_engine.hpp"
#include "mpi/scatter.hpp"

namespace aes_cluster {
namespace {

// Below this, the CPU has finished before CUDA has started.
constexpr std::uint64_t gpu_threshold_bytes = 256 * mib;
// With a few threads, the best fragment stays in a core's cache. GPU copies, messages, and many threads that
// fault one file's pages all do better with more.
constexpr std::uint64_t cached_fragment_bytes = 512 * kib;
constexpr std::uint64_t long_haul_fragment_bytes = 2 * mib;
constexpr unsigned fewest_default_streams = 4;
constexpr unsigned most_default_streams = 16;
constexpr std::uint64_t ring_budget_bytes = 256 * mib;
constexpr unsigned most_default_threads = 64;

std::uint64_t widest_unit_bytes(Mode mode) {
  return std::max(input_unit_bytes(mode), output_unit_bytes(mode));
}

// By the user, else by the design; 0 if by neither.
unsigned asked_streams(const Options& options) {
  return options.streams != 0 ? options.streams : options.preset.streams;
}

std::uint64_t choose_fragment_units(const Options& options, const Workload& workload, std::uint64_t ranks,
                                    bool long_haul) {
  const std::uint64_t unit = plain_unit_bytes(workload.mode);
  std::uint64_t units = std::min(options.fragment_bytes / unit, workload.units);
  if (options.fragment_bytes == 0 && options.preset.streams != 0) {
    units = preset_fragment_units(divide_up(workload.units, ranks), unit, asked_streams(options));
  } else if (options.fragment_bytes == 0) {
    const std::uint64_t bytes = long_haul ? long_haul_fragment_bytes : cached_fragment_bytes;
    units = std::min(bytes / unit, divide_up(workload.units, ranks));
  }
  return std::max<std::uint64_t>(units, 1);
}

}  // namespace

Tuning tune(const Options& options, const Workload& workload, const Communicator& communicator, bool own_gpu,
            bool any_gpu) {
  const auto ranks = narrow<unsigned>(communicator.size());
  Tuning tuning{.fragment_units = choose_fragment_units(options, workload, ranks,
                                                        any_gpu || ranks > 1 || communicator.cores() >= 4)};
  // Defaults keep the ring within its budget, though never so short that nothing overlaps.
  const std::uint64_t lane_bytes = 2 * tuning.fragment_units * plain_unit_bytes(workload.mode);
  const auto affordable =
      narrow<unsigned>(std::clamp<std::uint64_t>(ring_budget_bytes / lane_bytes, 3, most_default_threads));
  const unsigned streams = asked_streams(options);
  const unsigned default_threads =
      options.preset.streams != 0 ? streams : std::min(communicator.cores(), affordable);
  const unsigned default_streams =
      std::min(std::clamp(communicator.cores(), fewest_default_streams, most_default_streams), affordable);
  tuning.threads = options.threads != 0 ? options.threads : default_threads;
  if (own_gpu) tuning.streams = streams != 0 ? streams : default_streams;

  unsigned lanes = std::max(tuning.threads, tuning.streams);
  if (workload.transport == Transport::scatter && ranks > 1) {
    // Enough in flight to keep the link busy in both directions.
    lanes = std::max(lanes, communicator.rank() == 0 ? std::min(2 * ranks, affordable) : 2);
  }
  const std::uint64_t fragments =
      std::max<std::uint64_t>(divide_up(workload.units, tuning.fragment_units), 1);
  tuning.lanes = options.overlap ? narrow<unsigned>(std::min<std::uint64_t>(lanes, fragments)) : 1;
  tuning.threads = std::min(tuning.threads, tuning.lanes);
  tuning.streams = std::min(tuning.streams, tuning.lanes);
  return tuning;
}

Crew::Crew(const Job& job, Workload workload) : job_(job), workload_(std::move(workload)) {
  Team& team = job_.team;
  std::optional<int> gpu;
  team.together([&] { gpu = naming(workload_.subject, [&] { return choose_gpu(); }); });
  const std::uint64_t gpus = team.count(gpu.has_value());
  backend_ = gpus == 0 ? "cpu" : std::cmp_equal(gpus, team.size()) ? "gpu" : "mixed";
  tuning_ = tune(job_.options, workload_, team.communicator(), gpu.has_value(), gpus != 0);
  team.together([&] { naming(workload_.subject, [&] { start_engine(gpu); }); });
}

std::optional<int> Crew::choose_gpu() const {
  const Options& options = job_.options;
  const bool required = options.backend == Backend::gpu || options.kernel != "auto";
  const std::uint64_t units =
      workload_.units - (has_tags(workload_.mode) ? std::min<std::uint64_t>(workload_.units, 1) : 0);
  const bool worthwhile = units >= gpu_threshold_bytes / plain_unit_bytes(workload_.mode);
  if (options.backend == Backend::cpu || !(required || worthwhile)) return std::nullopt;

  const GpuList survey = job_.gpus.list();
  if (!survey.gpus.empty()) return narrow<int>(job_.team.communicator().device_among(survey.gpus.size()));
  if (!required) return std::nullopt;
  throw Error(ExitCode::failure, fmt::format("no GPU: {}", survey.why_none),
              "run on a node with a GPU (srun --gpus-per-node=1), or use --backend cpu");
}

void Crew::start_engine(std::optional<int> gpu) {
  Trace& trace = job_.team.trace();
  const std::uint64_t buffer_bytes = tuning_.fragment_units * widest_unit_bytes(workload_.mode);
  if (gpu) {
    const GpuSettings settings{.device = *gpu,
                               .kernel = job_.options.kernel,
                               .streams = tuning_.streams,
                               .max_task_bytes = std::max(buffer_bytes, known_answer_bytes),
                               .block_threads = job_.options.block_threads,
                               .host_memory = job_.options.preset.host_memory,
                               .stream_order = job_.options.preset.stream_order};
    engine_ = checked_against_openssl(job_.gpus.make_engine(settings, trace), workload_.mode);
  } else {
    engine_ = make_cpu_engine(trace);
  }
  pipeline_.emplace(job_.team, *engine_, tuning_.lanes, buffer_bytes);
}

bool Crew::run(Source& source, Sink& sink, double seconds) {
  return run_round(seconds, [&](std::uint64_t until_ns) { return run_here(source, sink, until_ns); });
}

bool Crew::run_round(double seconds, const std::function<bool(std::uint64_t until_ns)>& work) {
  job_.team.end_setup();
  const std::uint64_t until_ns = now_ns() + static_cast<std::uint64_t>(seconds * 1e9);
  bool dry = false;
  job_.team.together([&] { dry = work(until_ns); },
                     [&](std::uint64_t bytes) { job_.console.show_progress(bytes); });
  return job_.team.count(!dry) == 0;
}

bool Crew::run_here(Source& source, Sink& sink, std::uint64_t until_ns) {
  Team& team = job_.team;
  if (workload_.transport != Transport::scatter || team.size() == 1) {
    return pipeline_->run({source, sink, *engine_, workload_.subject, 1, until_ns});
  }
  if (!team.leads()) {
    ScatterServer server(team, *engine_);
    pipeline_->on_every_lane([&](unsigned /*lane*/, Bytes input, Bytes output) {
      naming(workload_.subject, [&] { server.serve(input, output); });
    });
    return true;
  }
  // Without overlap the one lane goes in rounds: it scatters to every rank, then gathers from every rank.
  const unsigned batch = job_.options.overlap ? 1 : narrow<unsigned>(team.size());
  ScatterEngine scatter(team, *engine_, !job_.options.overlap);
  bool dry = false;
  try {
    dry = pipeline_->run({source, sink, scatter, workload_.subject, batch, until_ns});
  } catch (...) {
    if (!team.communicator().lost()) scatter.dismiss();
    throw;
  }
  scatter.dismiss();
  return dry;
}

}  // namespace aes_cluster
