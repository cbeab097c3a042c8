#pragma once

#include "job/pass.hpp"

namespace aes_cluster {

// This rank's share of a pass's small files, which are done whole, on the CPU. Each thread takes a batch of
// them through read, cipher and write. The trace counts a batch as one fragment.
class SmallItems {
 public:
  // `items` are shared among the readers by their size and their number.
  SmallItems(const Pass& pass, const std::vector<std::uint64_t>& items);

  // Within a step of the team. Ends early when the time is up or the team is stopping. Returns true if none
  // is left.
  bool run(std::uint64_t until_ns);

 private:
  struct InMemory;

  std::span<const std::uint64_t> next_batch();
  void do_batch(std::span<const std::uint64_t> batch, Bytes input, Bytes output) const;
  void read(InMemory& file) const;
  void transform(InMemory& file) const;
  void deliver(const InMemory& file) const;

  const Pass& pass_;
  std::vector<std::uint64_t> items_;
  std::mutex mutex_;
  std::size_t next_ = 0;
};

}  // namespace aes_cluster
