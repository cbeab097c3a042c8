#include "job/tuning.hpp"

namespace aes_cluster {
namespace {

// With a few threads, the best fragment stays in a core's cache. GPU copies, messages, and many threads that
// fault one file's pages all do better with more.
constexpr std::uint64_t cached_fragment_bytes = 512 * kib;
constexpr std::uint64_t large_fragment_bytes = 2 * mib;
constexpr unsigned fewest_default_streams = 4;
constexpr unsigned most_default_streams = 16;
constexpr std::uint64_t buffer_budget_bytes = 256 * mib;
constexpr unsigned most_default_threads = 64;

// The number that the user or else the design asks for, or 0.
unsigned asked_streams(const EngineSpec& spec) {
  return spec.streams != 0 ? spec.streams : spec.preset.streams;
}

std::uint64_t choose_fragment_units(const EngineSpec& spec, const Workload& workload, std::uint64_t ranks,
                                    bool prefers_large) {
  const std::uint64_t unit = plain_unit_bytes(workload.mode);
  std::uint64_t units = std::min(spec.fragment_bytes / unit, workload.units);
  if (spec.fragment_bytes == 0 && spec.preset.streams != 0) {
    units = preset_fragment_units(divide_up(workload.units, ranks), unit, asked_streams(spec));
  } else if (spec.fragment_bytes == 0) {
    const std::uint64_t bytes = prefers_large ? large_fragment_bytes : cached_fragment_bytes;
    units = std::min(bytes / unit, divide_up(workload.units, ranks));
  }
  return std::max<std::uint64_t>(units, 1);
}

}  // namespace

Tuning tune(const EngineSpec& spec, const Workload& workload, const Communicator& communicator, bool own_gpu,
            bool any_gpu) {
  const auto ranks = narrow<unsigned>(communicator.size());
  Tuning tuning{.fragment_units = choose_fragment_units(spec, workload, ranks,
                                                        any_gpu || ranks > 1 || communicator.cores() >= 4)};
  // By default the buffers stay within their budget, but there are always enough lanes to overlap the stages.
  const std::uint64_t lane_bytes = 2 * tuning.fragment_units * plain_unit_bytes(workload.mode);
  const auto affordable =
      narrow<unsigned>(std::clamp<std::uint64_t>(buffer_budget_bytes / lane_bytes, 3, most_default_threads));
  const unsigned streams = asked_streams(spec);
  const unsigned default_threads =
      spec.preset.streams != 0 ? streams : std::min(communicator.cores(), affordable);
  const unsigned default_streams =
      std::min(std::clamp(communicator.cores(), fewest_default_streams, most_default_streams), affordable);
  tuning.threads = spec.threads != 0 ? spec.threads : default_threads;
  if (own_gpu) tuning.streams = streams != 0 ? streams : default_streams;

  unsigned lanes = std::max(tuning.threads, tuning.streams);
  if (workload.transport == Transport::scatter && ranks > 1) {
    // Enough fragments must be in flight to keep the link busy in both directions.
    lanes = std::max(lanes, communicator.rank() == 0 ? std::min(2 * ranks, affordable) : 2);
  }
  const std::uint64_t fragments =
      std::max<std::uint64_t>(divide_up(workload.units, tuning.fragment_units), 1);
  tuning.lanes = spec.overlap ? narrow<unsigned>(std::min<std::uint64_t>(lanes, fragments)) : 1;
  tuning.threads = std::min(tuning.threads, tuning.lanes);
  tuning.streams = std::min(tuning.streams, tuning.lanes);
  return tuning;
}

}  // namespace aes_cluster
