#include "job/workers.hpp"

#include <fmt/core.h>

#include "engine/checked_engine.hpp"
#include "engine/cpu_engine.hpp"

namespace aes_cluster {
namespace {

// Below this size, the CPU has finished before CUDA has started.
bool may_gain_from_a_gpu(const Workload& workload) {
  constexpr std::uint64_t smallest_bytes = 256 * mib;
  const std::uint64_t full_units =
      workload.units - (has_tags(workload.mode) ? std::min<std::uint64_t>(workload.units, 1) : 0);
  return full_units >= smallest_bytes / plain_unit_bytes(workload.mode);
}

// Whoever gives these means to see the GPU at work.
bool has_gpu_settings(const EngineSpec& spec) {
  return spec.lanes.streams != 0 || spec.preset.host_memory != HostMemory::pinned ||
         spec.preset.stream_order != StreamOrder::independent;
}

// Fills in what the user left open from a published design's preset, if it has one.
LaneSettings with_preset(LaneSettings asked, const PipelinePreset& preset, Mode mode,
                         std::uint64_t units_per_rank) {
  if (preset.streams == 0) return asked;
  const std::uint64_t unit = plain_unit_bytes(mode);
  if (asked.streams == 0) asked.streams = preset.streams;
  if (asked.threads == 0) asked.threads = asked.streams;
  if (asked.fragment_bytes == 0)
    asked.fragment_bytes = unit * preset_fragment_units(units_per_rank, unit, asked.streams);
  return asked;
}

// Enough to have one being pinned, one crossing to the GPU, and one being written.
constexpr unsigned helping_lanes = 3;

}  // namespace

std::optional<ChosenGpu> choose_gpu(const Gpus& gpus, Team& team, bool required) {
  const GpuList found = gpus.list();
  if (!found.gpus.empty()) {
    const std::size_t device = team.communicator().device_among(found.gpus.size());
    return ChosenGpu{narrow<int>(device), found.gpus[device].pci_address};
  }
  if (!required && !found.driver_failed) return std::nullopt;
  throw no_gpu_error(found);
}

Workers::Workers(const EngineSpec& spec, Workload workload, Team& team, const Gpus& gpus)
    : spec_(spec),
      workload_(std::move(workload)),
      team_(team),
      gpus_(gpus),
      asked_(with_preset(spec.lanes, spec.preset, workload_.mode,
                         divide_up(workload_.units, narrow<unsigned>(team.size())))) {
  const Backend backend = workload_.expands || workload_.compresses ? Backend::cpu : spec.backend;
  if (workload_.expands) asked_.fragment_bytes = 0;  // a frame is expanded whole
  const bool required = backend == Backend::gpu || (backend != Backend::cpu && spec.kernel != "auto");
  const bool wanted = required || (backend == Backend::automatic && may_gain_from_a_gpu(workload_));
  // Under scatter the ranks move in step, and without overlap nothing may run beside a phase.
  const bool at_once = required || scatters() || !asked_.overlap || has_gpu_settings(spec);
  team.together([&] {
    try_gpu(required, [&] {
      const std::optional<ChosenGpu> chosen =
          wanted && at_once ? choose_gpu(gpus, team, required) : std::nullopt;
      if (!chosen) return;
      gpu_ = start_gpu(*chosen, GpuRole::takes_over);
      tuning_ = gpu_->tuning;
      pipeline_.emplace(team, workload_.mode, std::vector{gpu_->crew});
    });
    if (gpu_) return;
    naming(workload_.subject, [&] {
      cpu_ = make_cpu_engine(&team.trace());
      tuning_ = tune(asked_, workload_.mode, workload_.units, resources());
      pipeline_.emplace(team, workload_.mode, std::vector{cpu_crew(tuning_.lanes)});
    });
  });
  workload_.stores.fragment_bytes = tuning_.fragment_units * plain_unit_bytes(workload_.mode);
  workload_.stores.ranks = readers();
  workload_.stores.cores = std::min(tuning_.threads, team.communicator().cores());
  if (backend == Backend::automatic && !at_once) await_gpu();
}

// A GPU that fails while it is set up has touched none of the data, so the cores can go on without it.
void Workers::try_gpu(bool required, const std::function<void()>& set_up) {
  if (required) return naming(workload_.subject, set_up);
  try {
    set_up();
  } catch (const std::exception&) {
    gpu_failure_ = as_error(std::current_exception()).what();
    gpu_.reset();
  }
}

// Those of lanes on the CPU.
Resources Workers::resources() const {
  const auto ranks = narrow<unsigned>(team_.size());
  return {.cores = team_.communicator().cores(),
          .ranks = ranks,
          // Under scatter, enough fragments must be in flight to keep the link busy in both directions.
          .fewest_lanes = !scatters()     ? 0
                          : team_.leads() ? 2 * ranks
                                          : 2,
          .direct_io = workload_.forecast.direct_io,
          .in_place = workload_.forecast.in_place,
          .verdicts_only = workload_.verdicts_only,
          .expands = workload_.expands};
}

// This may run on a thread of its own.
StartedGpu Workers::start_gpu(const ChosenGpu& chosen, GpuRole role) const {
  LaneSettings asked = asked_;
  Resources given = resources();
  given.own_gpu = true;
  if (role == GpuRole::helps) {
    asked.streams = helping_lanes;
    asked.threads = 0;
    given.cores = 1;
  }
  given.in_place =
      given.in_place && spec_.preset.host_memory == HostMemory::pinned &&
      (workload_.stores.read_mode == ReadMode::mapped || pinning_pays(workload_.forecast, given.cores));
  const Tuning tuning = tune(asked, workload_.mode, workload_.units, given);
  const GpuSettings settings{
      .device = chosen.device,
      .kernel = spec_.kernel,
      .streams = tuning.streams,
      .max_task_bytes =
          std::max(task_buffer_bytes(workload_.mode, tuning.fragment_units), known_answer_bytes),
      .block_threads = spec_.block_threads,
      .host_memory = spec_.preset.host_memory,
      .stream_order = spec_.preset.stream_order};
  // Lanes that wait for the storage need few cores. Ranks that share their cores may share the GPU too.
  const unsigned busy_lanes =
      std::min({tuning.lanes, given.cores, given.direct_io ? helping_lanes : given.cores});
  const unsigned sharing_ranks = std::max(usable_cores() / team_.communicator().cores(), 1U);
  const std::optional<Affinity> near =
      cores_near(chosen.pci_address, own_affinity(), busy_lanes * sharing_ranks);
  const BoundThread bound(near);
  std::unique_ptr<Engine> engine =
      checked_against_openssl(gpus_.make_engine(settings, team_.trace()), workload_.mode);
  const Crew crew{engine.get(), tuning.lanes, tuning.fragment_units, given.in_place, near};
  return {std::move(engine), tuning, crew};
}

// Under scatter, MPI may hand a buffer to the kernel or to a network card, where a mapping could fail unseen.
Crew Workers::cpu_crew(unsigned lanes) const {
  return {cpu_.get(), lanes, tuning_.fragment_units, workload_.transport != Transport::scatter};
}

void Workers::await_gpu() {
  const std::uint64_t bytes = workload_.units == unbounded
                                  ? unbounded
                                  : workload_.units / readers() * plain_unit_bytes(workload_.mode);
  const Circumstances circumstances{workload_.stores.cores, team_.communicator().ranks_on_node(),
                                    !workload_.verdicts_only && !workload_.forecast.direct_io};
  late_gpu_.emplace(bytes, tuning_.lanes, circumstances, spec_.judge, [this](GpuRole role) {
    const std::optional<ChosenGpu> chosen = choose_gpu(gpus_, team_, false);
    return chosen ? std::optional(start_gpu(*chosen, role)) : std::nullopt;
  });
}

void Workers::adopt_gpu() {
  const GpuRole role = late_gpu_->role();
  try_gpu(false, [&] {
    gpu_ = late_gpu_->take();
    if (!gpu_) return;
    // One core is left to feed the GPU.
    const unsigned cpu_lanes = role == GpuRole::helps ? workload_.stores.cores - 1 : 0;
    pipeline_.emplace(team_, workload_.mode, std::vector{gpu_->crew, cpu_crew(cpu_lanes)});
    tuning_.streams = gpu_->tuning.streams;
  });
  late_gpu_.reset();
  if (!pipeline_) pipeline_.emplace(team_, workload_.mode, std::vector{cpu_crew(tuning_.lanes)});
}

bool Workers::run(Source& source, Sink& sink, std::uint64_t until_ns) {
  const auto gpu_has_answered = [this] { return late_gpu_ && late_gpu_->has_answer(); };
  Pipeline::Round round{source, sink, workload_.subject, [&](std::uint64_t bytes) {
                          if (late_gpu_) late_gpu_->note_progress(bytes);
                          return now_ns() < until_ns && !gpu_has_answered();
                        }};
  round.trace = &team_.trace();
  if (scatters()) return run_scattered(team_, *pipeline_, round, asked_.overlap);
  while (!pipeline_->run(round)) {
    if (!gpu_has_answered() || team_.halted() || team_.stopping()) return false;
    adopt_gpu();
  }
  return true;
}

LaneReport Workers::report() const {
  return {.device = (gpu_ ? gpu_->engine : cpu_)->device(),
          .gpu_failure = gpu_failure_,
          .tuning = tuning_,
          .fragment_bytes = stores().fragment_bytes,
          .has_used_gpu = gpu_.has_value(),
          .has_used_cores = cpu_ != nullptr};
}

}  // namespace aes_cluster
