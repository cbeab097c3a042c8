#include "pipeline/tuning.hpp"

#include <bit>

#include "format/plan.hpp"

namespace aes_cluster {
namespace {

// With a few threads, the best fragment stays in a core's cache. GPU copies, messages, and many threads that
// fault one file's pages all do better with more.
constexpr std::uint64_t cached_fragment_bytes = 512 * kib;
constexpr std::uint64_t large_fragment_bytes = 2 * mib;
// Under direct I/O each lane has one request at a time, so these two set how much the storage has to work on.
constexpr std::uint64_t direct_fragment_bytes = 4 * mib;
constexpr unsigned fewest_direct_threads = 8;
// Lanes that leave the cipher to the GPU only wait. Fewer and larger requests then cost the cores less.
constexpr std::uint64_t gpu_direct_fragment_bytes = 8 * mib;
// Lent input is not copied, so a core's cache sets no limit on it unless there is output. Each loan has a
// fixed cost, which is greatest when it is pinned.
constexpr std::uint64_t lent_fragment_bytes = 8 * mib;
constexpr std::uint64_t pinned_fragment_bytes = 16 * mib;
// A rank writes nothing until its first fragments have been read, and reads nothing while its last ones are
// written. Over a network, that leaves one direction of its link idle, so they must be a small part of its
// share.
constexpr std::uint64_t fewest_fragments_a_rank = 128;
constexpr unsigned fewest_default_streams = 4;
constexpr unsigned most_default_streams = 16;
constexpr std::uint64_t buffer_budget_bytes = 256 * mib;
constexpr unsigned most_default_threads = 64;

// Mapped pages count as the process's memory too. A lane on the CPU never touches the input buffer that they
// replace. A GPU's lane has pinned both of its buffers, and may map as much again of the input and the
// output.
unsigned buffers_per_lane(const Resources& resources) {
  if (resources.expands) return 3;  // for the data, for its frames, and for one that is wanted only in part
  return resources.in_place && resources.own_gpu ? 4 : 2;
}

std::uint64_t default_fragment_bytes(const LaneSettings& asked, const Resources& resources,
                                     std::uint64_t share_bytes) {
  const auto if_it_fits = [&](std::uint64_t bytes, unsigned default_lanes = 1) {
    const unsigned lanes = std::max(asked.threads != 0 ? asked.threads : default_lanes, asked.streams);
    return buffers_per_lane(resources) * bytes * lanes <= buffer_budget_bytes ? bytes : large_fragment_bytes;
  };
  if (resources.expands) return largest_frame_bytes;
  if (resources.in_place && resources.own_gpu) return if_it_fits(pinned_fragment_bytes);
  if (resources.direct_io)
    return if_it_fits(resources.own_gpu ? gpu_direct_fragment_bytes : direct_fragment_bytes);
  if (resources.in_place && resources.verdicts_only) return if_it_fits(lent_fragment_bytes, resources.cores);
  // Under scatter all ranks must come to the same size, whether they have a GPU or not.
  if (resources.ranks > 1)
    return std::clamp(std::bit_floor(share_bytes / fewest_fragments_a_rank), cached_fragment_bytes,
                      large_fragment_bytes);
  return resources.own_gpu || resources.cores >= 4 ? large_fragment_bytes : cached_fragment_bytes;
}

}  // namespace

Tuning tune(const LaneSettings& asked, Mode mode, std::uint64_t units, const Resources& resources) {
  const std::uint64_t unit_bytes = plain_unit_bytes(mode);
  const std::uint64_t share_units = divide_up(units, resources.ranks);
  const std::uint64_t share_bytes = std::min(share_units, unbounded / unit_bytes) * unit_bytes;
  const std::uint64_t default_units =
      std::min(default_fragment_bytes(asked, resources, share_bytes) / unit_bytes, share_units);
  Tuning tuning;
  tuning.fragment_units = std::max<std::uint64_t>(
      asked.fragment_bytes != 0 ? std::min(asked.fragment_bytes / unit_bytes, units) : default_units, 1);

  // By default the buffers stay within their budget, but there are always enough lanes to overlap the stages.
  const std::uint64_t lane_bytes = buffers_per_lane(resources) * tuning.fragment_units * unit_bytes;
  const auto affordable =
      narrow<unsigned>(std::clamp<std::uint64_t>(buffer_budget_bytes / lane_bytes, 3, most_default_threads));
  const unsigned default_threads =
      resources.direct_io ? std::max(resources.own_gpu ? 1 : resources.cores, fewest_direct_threads)
                          : resources.cores;
  const unsigned default_streams =
      std::min(std::clamp(default_threads, fewest_default_streams, most_default_streams), affordable);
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
