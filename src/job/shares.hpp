#pragma once

// How the large items of a pass are divided among the ranks.

#include <functional>
#include <optional>

#include "format/plan.hpp"

namespace aes_cluster {

// Some units of one item.
struct ItemUnits {
  std::uint64_t index;
  RangeSet units;
};

// What one rank does of one item.
//
// Where two ranks' bytes meet inside a unit, both compute that unit and each writes its own half. The unit
// belongs to the first of them, which counts it as its work. To the second one it is the straddling unit.
//
//   units     |   k - 1   |     k     |   k + 1   |
//   output    ... first rank -->|<-- second rank ...
struct Share {
  std::uint64_t index;
  RangeSet units;                             // its own, which may be none if it has a straddling one
  Range output{0, unbounded};                 // it writes no byte of the output outside these
  std::optional<std::uint64_t> straddling{};  // the unit within which `output` begins

  [[nodiscard]] RangeSet units_with_straddling() const;
};

// Lays the items' units end to end, and gives each rank a nearly equal run of them. So a huge file is shared,
// and a middling one is opened by one rank.
std::vector<Share> even_shares(const std::vector<ItemUnits>& all, unsigned rank, unsigned ranks);

// How the items' outputs lie on the storage.
struct OutputLayout {
  std::function<Plan(std::uint64_t index)> plan_of;
  std::uint64_t stripe_bytes = 0;        // 0 if it is not known
  std::uint64_t part_units = unbounded;  // each part is a file, with stripes of its own
};

// The same, but each cut moves to the nearest stripe boundary of the output, or to the nearest end of a file.
// Then no two hosts write to one page, or compete for one stripe's lock.
std::vector<Share> striped_shares(const std::vector<ItemUnits>& all, unsigned rank, unsigned ranks,
                                  const OutputLayout& layout);

// The largest stretch within these bytes of a sealed output that shares no page with its neighbours. It may
// be empty.
Range whole_pages_in(Range bytes, std::uint64_t part_units);

// What the cuts between shares of this size are multiples of. It is no more than a share, so that every
// rank has work, unless that would let two ranks write to one page.
std::uint64_t cut_alignment(std::uint64_t share_bytes, std::uint64_t stripe_bytes);

}  // namespace aes_cluster
