#pragma once

#include <deque>

#include "compression/stream_sealer.hpp"
#include "job/item_files.hpp"

namespace aes_cluster {

using WriteBytes = std::function<void(std::uint64_t offset, ConstBytes bytes)>;

// Where one rank writes the sealed slabs of an item. All its lanes use it at once.
class CompressedOutput {
 public:
  // Unless `by_leader` is empty, it takes the bytes whose pages this rank would share with another.
  CompressedOutput(const Pass& pass, std::uint64_t index, ItemFiles& files, WriteBytes by_leader)
      : pass_(pass), index_(index), files_(files), by_leader_(std::move(by_leader)) {}

  // Gives `fill` a sink for these chunks. The header goes with the first of all.
  void put_chunks(Range chunks, const std::function<void(SealedSink& sink)>& fill);
  // Where the output must go in order, this waits for its turn.
  void write(std::uint64_t offset, ConstBytes bytes);
  // Once all ranks have closed it: reads back the chunks in which this rank's bytes meet the leader's.
  void check_seams() const;

 private:
  class Sink;

  const Pass& pass_;
  std::uint64_t index_;
  ItemFiles& files_;
  WriteBytes by_leader_;

  std::mutex mutex_;
  std::deque<std::uint64_t> seams_;  // their offsets
};

}  // namespace aes_cluster
