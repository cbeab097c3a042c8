#pragma once

// What a tree or a pack holds, from its manifest or its index alone.

#include "job/inputs/stored_pack.hpp"
#include "job/spec.hpp"

namespace aes_cluster {

class Listing {
 public:
  Listing(const JobSpec& spec, Console& console);

  // The entries that --files-from leaves out are skipped.
  [[nodiscard]] const WorkList& work() const { return work_; }
  [[nodiscard]] bool is_in_parts() const { return pack_ && pack_->is_in_parts(); }
  // For a pack in parts: the numbers of those that hold an entry's data.
  [[nodiscard]] Range parts_of(std::uint64_t index) const {
    return pack_->parts_of(work_.sealed_bytes_of(index));
  }
  // All the parts that unpacking the listed entries reads.
  [[nodiscard]] RangeSet parts_to_recall() const;

 private:
  std::optional<StoredPack> pack_;
  WorkList work_;
};

}  // namespace aes_cluster
