#include "core/range.hpp"

namespace aes_cluster {

void RangeSet::add(Range range) {
  if (range.empty()) return;
  auto next = ends_.upper_bound(range.begin);
  if (next != ends_.begin() && std::prev(next)->second >= range.begin) --next;
  while (next != ends_.end() && next->first <= range.end) {
    range = {std::min(range.begin, next->first), std::max(range.end, next->second)};
    size_ -= next->second - next->first;
    next = ends_.erase(next);
  }
  ends_.emplace_hint(next, range.begin, range.end);
  size_ += range.size();
}

void RangeSet::add(const RangeSet& other) {
  for (const Range range : other.ranges()) add(range);
}

Range RangeSet::take_first() {
  if (empty()) return {};
  const Range first{ends_.begin()->first, ends_.begin()->second};
  ends_.erase(ends_.begin());
  size_ -= first.size();
  return first;
}

std::vector<Range> RangeSet::ranges() const {
  std::vector<Range> all;
  all.reserve(ends_.size());
  for (const auto& [begin, end] : ends_) all.push_back({begin, end});
  return all;
}

RangeSet RangeSet::missing_from(Range whole) const {
  RangeSet missing;
  std::uint64_t covered = 0;
  for (const auto& [begin, end] : ends_) {
    missing.add(overlap({covered, begin}, whole));
    covered = end;
  }
  missing.add(overlap({covered, std::max(covered, whole.end)}, whole));
  return missing;
}

Range share_of(std::uint64_t total, std::uint64_t index, std::uint64_t shares) {
  const auto boundary = [&](std::uint64_t i) { return total / shares * i + std::min(i, total % shares); };
  return {boundary(index), boundary(index + 1)};
}

RangeSet RangeSet::members(Range positions) const {
  RangeSet found;
  std::uint64_t before = 0;
  for (const Range range : ranges()) {
    const Range part = overlap({before, before + range.size()}, positions);
    found.add({range.begin + (part.begin - before), range.begin + (part.end - before)});
    before += range.size();
  }
  return found;
}

}  // namespace aes_cluster
