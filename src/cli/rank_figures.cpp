#include "cli/rank_figures.hpp"

#include <fmt/core.h>

#include "core/host.hpp"

namespace aes_cluster {

std::string pack_rank(const Trace& trace, std::uint64_t start_ns, const JobResult& own, bool with_events) {
  std::vector<Event> events = with_events ? trace.events() : std::vector<Event>();
  for (Event& event : events) event.ns = {event.ns.begin - start_ns, event.ns.end - start_ns};
  const std::uint64_t produced_bytes = trace.produced_bytes();
  return serialize(host_name(), own.device, trace.bytes(Phase::cipher), cpu_seconds(), trace.seconds(),
                   events, trace.dropped_events(), trace.lane_seconds(), to_seconds(now_ns() - start_ns),
                   is_bound_to_one_core(), usable_cores(), online_cores(), trace.gpu_bytes(), own.gpu_failure,
                   produced_bytes - std::min(produced_bytes, own.taken_over_bytes));
}

Gathered unpack_ranks(const std::vector<std::string>& serialized) {
  Gathered all;
  for (const std::string& bytes : serialized) {
    RankReport& rank = all.job.ranks.emplace_back();
    if (bytes.empty()) continue;
    PhaseSeconds lane_seconds{};
    std::uint64_t produced_bytes = 0;
    double finish = 0;
    std::uint64_t gpu_bytes = 0;
    std::string gpu_failure;
    CoreUse& use = all.core_use.emplace_back();
    deserialize(bytes, rank.host, rank.device, rank.bytes, rank.cpu_seconds, rank.phases, rank.events,
                rank.dropped_events, lane_seconds, finish, use.one_core, use.usable_cores, use.online_cores,
                gpu_bytes, gpu_failure, produced_bytes);
    all.produced_bytes += produced_bytes;
    all.cipher_bytes += rank.bytes;
    all.gpu_bytes += gpu_bytes;
    if (all.gpu.empty() && rank.device != "cpu") all.gpu = rank.device;
    if (all.gpu_failure.empty() && !gpu_failure.empty())
      all.gpu_failure =
          fmt::format("rank {} went on without its GPU: {}", all.job.ranks.size() - 1, gpu_failure);
    use.host = rank.host;
    use.busy_cores = rank.cpu_seconds / finish;
    all.job.wall_seconds = std::max(all.job.wall_seconds, finish);
    for (std::size_t i = 0; i < phase_names.size(); ++i) {
      all.longest[i] = std::max(all.longest[i], rank.phases[i]);
      all.lane_seconds[i] += lane_seconds[i];
    }
  }
  return all;
}

// With many lanes several phases go on nearly all the time. Of those, the one that holds the most lanes.
std::size_t bounding_phase(const Gathered& all) {
  PhaseSeconds working = all.longest;
  working[static_cast<std::size_t>(Phase::wait)] = 0;
  std::size_t bound = static_cast<std::size_t>(std::ranges::max_element(working) - working.begin());
  const double nearly = 0.9 * working[bound];
  for (std::size_t i = 0; i < working.size(); ++i) {
    if (working[i] >= nearly && all.lane_seconds[i] > all.lane_seconds[bound]) bound = i;
  }
  return bound;
}

}  // namespace aes_cluster
