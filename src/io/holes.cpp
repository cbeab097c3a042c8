#include "io/holes.hpp"

#include <unistd.h>

#include <cstring>
#include <mutex>

#include "core/host_buffer.hpp"
#include "core/parallel.hpp"
#include "core/stop.hpp"
#include "io/direct_store.hpp"

namespace aes_cluster {
namespace {

constexpr std::uint64_t hole_step_bytes = 256 * kib;  // so that the zeros stay in a core's cache
constexpr std::uint64_t hole_block_bytes = 4 * kib;

ConstBytes some_zeros() {
  static const std::vector<std::uint8_t> zeros(mib);
  return zeros;
}

// Reads what are said to be holes. It goes past the page cache, where their zeros would displace other files
// and take many times as long.
class HoleReader {
 public:
  explicit HoleReader(const File& file)
      : store_(make_direct_store(File::duplicate(file.descriptor(), file.name()), false)) {}

  // The blocks that hold anything but zeros.
  [[nodiscard]] RangeSet data_in(Range hole) const {
    RangeSet data;
    std::mutex mutex;
    for_each_in_parallel(divide_up(hole.size(), hole_step_bytes), [&](std::uint64_t step) {
      if (stop_requested()) throw stopped_error(store_->file().name());
      thread_local const HostBuffer buffer = HostBuffer::pageable(hole_step_bytes);
      const std::uint64_t begin = hole.begin + step * hole_step_bytes;
      const Bytes bytes = buffer.bytes().first(std::min(hole_step_bytes, hole.end - begin));
      store_->read(begin, bytes);
      for (std::uint64_t at = 0; at < bytes.size(); at += hole_block_bytes) {
        const std::uint64_t count = std::min(hole_block_bytes, bytes.size() - at);
        if (std::memcmp(&bytes[at], some_zeros().data(), count) == 0) continue;
        const std::lock_guard lock(mutex);
        data.add({begin + at, begin + at + count});
      }
    });
    return data;
  }

 private:
  std::shared_ptr<PosixStore> store_;
};

class SparseWriter final : public Writer {
 public:
  // Gives the parts of a hole in which zeros are to be put.
  using ZerosIn = std::function<RangeSet(Range hole)>;

  SparseWriter(std::unique_ptr<Writer> writer, const Extents& extents, std::uint64_t size, ZerosIn zeros_in)
      : writer_(std::move(writer)), extents_(extents), size_(size), zeros_in_(std::move(zeros_in)) {}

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
    if (end == extents_.data_bytes()) put_zeros({reached, size_});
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
    const ConstBytes zeros = some_zeros();
    for (const Range range : zeros_in_(hole).ranges()) {
      for (std::uint64_t at = range.begin; at < range.end; at += zeros.size())
        writer_->put(at, zeros.first(std::min(zeros.size(), range.end - at)));
    }
  }

  std::unique_ptr<Writer> writer_;
  const Extents& extents_;
  std::uint64_t size_;
  ZerosIn zeros_in_;
};

}  // namespace

RangeSet reported_data_of(const File& file, std::uint64_t size) {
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

RangeSet data_ranges_of(const File& file, std::uint64_t size) {
  RangeSet data = reported_data_of(file, size);
  const HoleReader reader(file);
  for (const Range hole : data.missing_from({0, size}).ranges()) data.add(reader.data_in(hole));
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

std::unique_ptr<Writer> make_sparse_writer(std::unique_ptr<Writer> writer, const Extents& extents,
                                           std::uint64_t size, bool fills_holes) {
  return std::make_unique<SparseWriter>(std::move(writer), extents, size, [fills_holes](Range hole) {
    return fills_holes ? RangeSet(hole) : RangeSet();
  });
}

std::unique_ptr<Writer> make_sparse_comparison(std::unique_ptr<Writer> comparing, const Extents& extents,
                                               std::uint64_t size, const File& file) {
  return std::make_unique<SparseWriter>(
      std::move(comparing), extents, size,
      [reader = HoleReader(file)](Range hole) { return reader.data_in(hole); });
}

}  // namespace aes_cluster
