#pragma once

#include <mutex>
#include <optional>

#include "core/range.hpp"

namespace aes_cluster {

// Deals a rank's units to its lanes, a fragment at a time. Thread-safe.
//
// Writers of one file wait for each other in the kernel. So where the output is cut into parts, each lane
// keeps to a part of its own for as long as there are enough of them. Otherwise fragments go in order.
class Schedule {
 public:
  // A fragment that reaches past a multiple of `grain` ends on one.
  explicit Schedule(RangeSet units, std::uint64_t part_units = unbounded, std::uint64_t grain = 1)
      : waiting_(std::move(units)), part_units_(part_units), grain_(grain) {}

  std::optional<Range> next(unsigned lane, std::uint64_t most_units);

 private:
  Range take_run();

  std::mutex mutex_;
  RangeSet waiting_;
  std::vector<Range> runs_;  // being dealt; each lies within one part
  std::uint64_t part_units_;
  std::uint64_t grain_;
};

}  // namespace aes_cluster
