#include "job/workers.hpp"

#include <fmt/core.h>

#include "engine/checked_engine.hpp"
#include "engine/cpu_engine.hpp"

namespace aes_cluster {

Workers::Workers(const EngineSpec& spec, Workload workload, Team& team, const Gpus& gpus)
    : spec_(spec), workload_(std::move(workload)), team_(team) {
  std::optional<int> gpu;
  team.together([&] { gpu = naming(workload_.subject, [&] { return choose_gpu(gpus); }); });
  const std::uint64_t ranks_with_gpu = team.count(gpu.has_value());
  backend_ = ranks_with_gpu == 0 ? "cpu" : std::cmp_equal(ranks_with_gpu, team.size()) ? "gpu" : "mixed";
  const auto ranks = narrow<unsigned>(team.size());
  const LaneSettings asked =
      with_preset(spec.lanes, spec.preset, workload_.mode, divide_up(workload_.units, ranks));
  // Under scatter, enough fragments must be in flight to keep the link busy in both directions.
  const unsigned fewest_lanes = readers() == ranks ? 0 : team.leads() ? 2 * ranks : 2;
  tuning_ = tune(asked, workload_.mode, workload_.units,
                 {team.communicator().cores(), ranks, gpu.has_value(), ranks_with_gpu != 0, fewest_lanes,
                  workload_.direct_io});
  workload_.stores.fragment_bytes = tuning_.fragment_units * plain_unit_bytes(workload_.mode);
  workload_.stores.ranks = readers();
  workload_.stores.cores = std::min(tuning_.threads, team.communicator().cores());
  team.together([&] { naming(workload_.subject, [&] { start_engine(gpus, gpu); }); });
}

std::optional<int> Workers::choose_gpu(const Gpus& gpus) const {
  // Below this size, the CPU has finished before CUDA has started.
  constexpr std::uint64_t gpu_threshold_bytes = 256 * mib;
  const bool required = spec_.backend == Backend::gpu || spec_.kernel != "auto";
  const std::uint64_t full_units =
      workload_.units - (has_tags(workload_.mode) ? std::min<std::uint64_t>(workload_.units, 1) : 0);
  const bool worthwhile = full_units >= gpu_threshold_bytes / plain_unit_bytes(workload_.mode);
  if (spec_.backend == Backend::cpu || !(required || worthwhile)) return std::nullopt;
  const GpuList found = gpus.list();
  if (!found.gpus.empty()) return narrow<int>(team_.communicator().device_among(found.gpus.size()));
  if (!required) return std::nullopt;
  throw Error(ExitCode::failure, fmt::format("no GPU: {}", found.why_none),
              "run on a node with a GPU (srun --gpus-per-node=1), or use --backend cpu");
}

void Workers::start_engine(const Gpus& gpus, std::optional<int> gpu) {
  const std::uint64_t buffer_bytes = task_buffer_bytes(workload_.mode, tuning_.fragment_units);
  if (gpu) {
    const GpuSettings settings{.device = *gpu,
                               .kernel = spec_.kernel,
                               .streams = tuning_.streams,
                               .max_task_bytes = std::max(buffer_bytes, known_answer_bytes),
                               .block_threads = spec_.block_threads,
                               .host_memory = spec_.preset.host_memory,
                               .stream_order = spec_.preset.stream_order};
    engine_ = checked_against_openssl(gpus.make_engine(settings, team_.trace()), workload_.mode);
  } else {
    engine_ = make_cpu_engine(team_.trace());
  }
  pipeline_.emplace(team_, *engine_, tuning_.lanes, buffer_bytes);
}

bool Workers::run(Source& source, Sink& sink, std::uint64_t until_ns) {
  const Pipeline::Round round{source, sink, *engine_, workload_.subject, 1, until_ns};
  const bool scatters = workload_.transport == Transport::scatter && team_.size() > 1;
  return scatters ? run_scattered(team_, *pipeline_, round, spec_.lanes.overlap) : pipeline_->run(round);
}

}  // namespace aes_cluster
