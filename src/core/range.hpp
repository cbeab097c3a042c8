#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <tuple>
#include <vector>

namespace aes_cluster {

constexpr std::uint64_t unbounded = ~std::uint64_t{0};

// [begin, end), in bytes, units or nanoseconds as its holder says.
struct Range {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  [[nodiscard]] std::uint64_t size() const { return end - begin; }
  [[nodiscard]] bool empty() const { return begin == end; }
  bool operator==(const Range&) const = default;
};

// Empty where the two do not meet.
inline Range overlap(Range a, Range b) {
  const std::uint64_t begin = std::max(a.begin, b.begin);
  return {begin, std::max(begin, std::min(a.end, b.end))};
}

// The smallest range around `range` that begins and ends at multiples of `step`.
inline Range widened(Range range, std::uint64_t step) {
  return {range.begin / step * step, (range.end + step - 1) / step * step};
}

// The bytes of a buffer that lie in `range`.
template <class Span>
Span part_of(Span bytes, Range range) {
  return bytes.subspan(range.begin, range.size());
}

// Run number `index`, when the numbers below `total` are cut into `shares` nearly equal runs.
Range share_of(std::uint64_t total, std::uint64_t index, std::uint64_t shares);

// A union of ranges. Those that touch are merged.
class RangeSet {
 public:
  RangeSet() = default;
  explicit RangeSet(Range range) { add(range); }

  void add(Range range);
  void add(const RangeSet& other);
  Range take_first();

  [[nodiscard]] std::vector<Range> ranges() const;
  [[nodiscard]] std::size_t count() const { return ends_.size(); }
  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return ends_.empty(); }

  // The parts of `whole` that this set lacks.
  [[nodiscard]] RangeSet missing_from(Range whole) const;
  // The members from the `positions.begin`th to the `positions.end`th, counted in order from 0.
  [[nodiscard]] RangeSet members(Range positions) const;

  bool operator==(const RangeSet&) const = default;
  static auto fields(auto& self) { return std::tie(self.ends_, self.size_); }

 private:
  std::map<std::uint64_t, std::uint64_t> ends_;  // by begin
  std::uint64_t size_ = 0;
};

}  // namespace aes_cluster
