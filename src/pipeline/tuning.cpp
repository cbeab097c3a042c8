#include "pipeline/tuning.hpp"

namespace aes_cluster {
namespace {

// With a few threads, the best fragment stays in a core's cache. GPU copies, messages, and many threads that
// fault one file's pages all do better with more.
constexpr std::uint64_t cached_fragment_bytes = 512 * kib;
constexpr std::uint64_t large_fragment_bytes = 2 * mib;
// Under direct I/O each lane has one request at a time, so these two set how much the storage has to work on.
constexpr std::uint64_t direct_fragment_bytes = 4 * mib;
constexpr unsigned fewest_direct_threads = 8;
constexpr unsigned fewest_default_streams = 4;
constexpr unsigned most_default_streams = 16;
constexpr std::uint64_t buffer_budget_bytes = 256 * mib;
constexpr unsigned most_default_threads = 64;

std::uint64_t default_fragment_bytes(const LaneSettings& asked, const Resources& resources) {
  const bool fits = 2 * direct_fragment_bytes * std::max(asked.threads, asked.streams) <= buffer_budget_bytes;
  if (resources.direct_io) return fits ? direct_fragment_bytes : large_fragment_bytes;
  const bool prefers_large = resources.any_gpu || resources.ranks > 1 || resources.cores >= 4;
  return prefers_large ? large_fragment_bytes : cached_fragment_bytes;
}

}  // namespace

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

Tuning tune(const LaneSettings& asked, Mode mode, std::uint64_t units, const Resources& resources) {
  const std::uint64_t unit_bytes = plain_unit_bytes(mode);
  const std::uint64_t default_units =
      std::min(default_fragment_bytes(asked, resources) / unit_bytes, divide_up(units, resources.ranks));
  Tuning tuning;
  tuning.fragment_units = std::max<std::uint64_t>(
      asked.fragment_bytes != 0 ? std::min(asked.fragment_bytes / unit_bytes, units) : default_units, 1);

  // By default the buffers stay within their budget, but there are always enough lanes to overlap the stages.
  const std::uint64_t lane_bytes = 2 * tuning.fragment_units * unit_bytes;
  const auto affordable =
      narrow<unsigned>(std::clamp<std::uint64_t>(buffer_budget_bytes / lane_bytes, 3, most_default_threads));
  const unsigned default_streams =
      std::min(std::clamp(resources.cores, fewest_default_streams, most_default_streams), affordable);
  const unsigned default_threads = std::max(resources.cores, resources.direct_io ? fewest_direct_threads : 1);
  tuning.threads = asked.threads != 0 ? asked.threads : std::min(default_threads, affordable);
  if (resources.own_gpu) tuning.streams = asked.streams != 0 ? asked.streams : default_streams;

  const unsigned lanes =
      std::max({tuning.threads, tuning.streams, std::min(resources.fewest_lanes, affordable)});
  const std::uint64_t fragments = std::max<std::uint64_t>(divide_up(units, tuning.fragment_units), 1);
  tuning.lanes = asked.overlap ? narrow<unsigned>(std::min<std::uint64_t>(lanes, fragments)) : 1;
  tuning.threads = std::min(tuning.threads, tuning.lanes);
  tuning.streams = std::min(tuning.streams, tuning.lanes);
  return tuning;
}

}  // namespace aes_cluster
