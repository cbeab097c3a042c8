#include "pipeline/schedule.hpp"

namespace aes_cluster {

Range Schedule::take_run() {
  const Range first = waiting_.take_first();
  const std::uint64_t room = part_units_ - first.begin % part_units_;
  const Range run{first.begin, first.begin + std::min(room, first.size())};
  waiting_.add({run.end, first.end});
  return run;
}

std::optional<Range> Schedule::next(unsigned lane, std::uint64_t most_units) {
  const std::lock_guard lock(mutex_);
  while (runs_.size() <= lane && !waiting_.empty()) runs_.push_back(take_run());
  if (runs_.empty()) return std::nullopt;
  Range& run = runs_[lane % runs_.size()];
  Range units{run.begin, run.begin + std::min(most_units, run.size())};
  if (const std::uint64_t edge = units.end / grain_ * grain_; units.end != run.end && edge > units.begin)
    units.end = edge;
  run.begin = units.end;
  if (run.empty()) run = take_run();
  std::erase_if(runs_, [](Range each) { return each.empty(); });
  return units;
}

}  // namespace aes_cluster
