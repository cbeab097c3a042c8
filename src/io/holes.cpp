#include "io/holes.hpp"

#include <unistd.h>

namespace aes_cluster {
namespace {

class SparseWriter final : public Writer {
 public:
  SparseWriter(std::unique_ptr<Writer> writer, const Extents& extents, const RangeSet& zeros)
      : writer_(std::move(writer)), extents_(extents), zeros_(zeros.ranges()) {}

  // Each hole goes with the data after it, and the last one with the end of the data.
  void put(std::uint64_t offset, ConstBytes bytes) override {
    const std::uint64_t end = offset + bytes.size();
    std::uint64_t reached = offset == 0 ? 0 : extents_.in_file({offset - 1, offset}).front().end;
    for (const Range piece : extents_.in_file({offset, end})) {
      put_zeros({reached, piece.begin});
      writer_->put(piece.begin, bytes.first(piece.size()));
      bytes = bytes.subspan(piece.size());
      reached = piece.end;
    }
    if (end == extents_.data_bytes()) put_zeros({reached, unbounded});
  }
  [[nodiscard]] std::size_t buffer_offset(std::uint64_t offset) override {
    const std::vector<Range> place = extents_.in_file({offset, offset + 1});
    return place.empty() ? 0 : writer_->buffer_offset(place.front().begin);
  }
  void sync() override { writer_->sync(); }
  void close() override { writer_->close(); }
  [[nodiscard]] bool is_doubtful() const override { return writer_->is_doubtful(); }
  [[nodiscard]] Phase phase() const override { return writer_->phase(); }

 private:
  void put_zeros(Range hole) const {
    static const std::vector<std::uint8_t> zeros(mib);
    for (auto each = std::ranges::lower_bound(zeros_, hole.begin, {}, &Range::begin);
         each != zeros_.end() && each->begin < hole.end; ++each) {
      for (std::uint64_t at = each->begin; at < each->end; at += mib)
        writer_->put(at, ConstBytes(zeros).first(std::min(mib, each->end - at)));
    }
  }

  std::unique_ptr<Writer> writer_;
  const Extents& extents_;
  std::vector<Range> zeros_;
};

}  // namespace

RangeSet data_ranges_of(const File& file, std::uint64_t size) {
  RangeSet data;
  for (std::uint64_t at = 0; at < size;) {
    const off_t begin = lseek(file.descriptor(), narrow<off_t>(at), SEEK_DATA);
    if (begin < 0 && errno == ENXIO) break;  // the rest is a hole
    const off_t end = begin < 0 ? begin : lseek(file.descriptor(), begin, SEEK_HOLE);
    if (end <= begin) return RangeSet({0, size});
    at = narrow<std::uint64_t>(end);
    data.add(overlap({narrow<std::uint64_t>(begin), at}, {0, size}));
  }
  return data;
}

Extents::Extents(std::vector<Range> ranges) : ranges_(std::move(ranges)) {
  for (const Range range : ranges_) starts_.push_back(starts_.back() + range.size());
}

std::vector<Range> Extents::in_file(Range stored) const {
  std::vector<Range> pieces;
  for (auto i = narrow<std::size_t>(std::ranges::upper_bound(starts_, stored.begin) - starts_.begin() - 1);
       i < ranges_.size() && starts_[i] < stored.end; ++i) {
    const Range own = overlap(stored, {starts_[i], starts_[i + 1]});
    const std::uint64_t begin = ranges_[i].begin + own.begin - starts_[i];
    if (!own.empty()) pieces.push_back({begin, begin + own.size()});
  }
  return pieces;
}

std::uint64_t Extents::stored_before(std::uint64_t offset) const {
  const auto next = std::ranges::upper_bound(ranges_, offset, {}, &Range::end);
  const std::uint64_t start = starts_[narrow<std::size_t>(next - ranges_.begin())];
  return next == ranges_.end() ? start : start + offset - std::min(offset, next->begin);
}

RangeSet Extents::holes(std::uint64_t size) const {
  RangeSet data;
  for (const Range range : ranges_) data.add(range);
  return data.missing_from({0, size});
}

std::unique_ptr<Writer> make_sparse_writer(std::unique_ptr<Writer> writer, const Extents& extents,
                                           const RangeSet& zeros) {
  return std::make_unique<SparseWriter>(std::move(writer), extents, zeros);
}

RangeSet holes_to_compare(const File& file, const Extents& extents, std::uint64_t size) {
  RangeSet settled = data_ranges_of(file, size).missing_from({0, size});
  for (const Range range : extents.ranges()) settled.add(range);
  return settled.missing_from({0, size});
}

}  // namespace aes_cluster
