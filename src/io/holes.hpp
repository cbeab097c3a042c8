#pragma once

// Sparse files. A pack stores only their data, with the extents laid end to end.

#include "io/writers.hpp"

namespace aes_cluster {

// The parts of a file that the file system says are no holes. Where it cannot tell, that is all of it.
RangeSet reported_data_of(const File& file, std::uint64_t size);
// GPFS and ZFS have both reported holes where there was data. So this reads every hole, and adds what it
// finds.
RangeSet data_ranges_of(const File& file, std::uint64_t size);

// Where a sparse file's data lies.
class Extents {
 public:
  // The ranges are in order, and do not overlap.
  explicit Extents(std::vector<Range> ranges = {});
  static auto fields(auto& self) { return std::tie(self.ranges_, self.starts_); }

  [[nodiscard]] const std::vector<Range>& ranges() const { return ranges_; }
  [[nodiscard]] std::uint64_t data_bytes() const { return starts_.back(); }
  // Where some of the stored bytes lie in the file, in order.
  [[nodiscard]] std::vector<Range> in_file(Range stored) const;
  // How many of the stored bytes lie before this offset of the file.
  [[nodiscard]] std::uint64_t stored_before(std::uint64_t offset) const;

 private:
  std::vector<Range> ranges_;
  std::vector<std::uint64_t> starts_{0};  // of each range among the stored bytes, and then their end
};

// Takes the stored bytes of a sparse file whose size is `size`, and puts them in their places. With
// `fills_holes`, it puts zeros between them. Bytes that come in order go on in order. `extents` must outlive
// it.
std::unique_ptr<Writer> make_sparse_writer(std::unique_ptr<Writer> writer, const Extents& extents,
                                           std::uint64_t size, bool fills_holes);

// The same for a writer that compares with `file`. Where the holes should be, that is read, and must have
// zeros.
std::unique_ptr<Writer> make_sparse_comparison(std::unique_ptr<Writer> comparing, const Extents& extents,
                                               std::uint64_t size, const File& file);

}  // namespace aes_cluster
