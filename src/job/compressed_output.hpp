#pragma once

#include <condition_variable>
#include <deque>

#include "compression/stream_sealer.hpp"
#include "job/pass.hpp"

namespace aes_cluster {

using WriteBytes = std::function<void(std::uint64_t offset, ConstBytes bytes)>;

// Where one rank writes the sealed slabs of an item. All its lanes use it at once.
class CompressedOutput {
 public:
  // Unless `by_leader` is empty, it takes the bytes whose pages this rank would share with another.
  CompressedOutput(const Pass& pass, std::uint64_t index, WriteBytes by_leader)
      : pass_(pass), index_(index), by_leader_(std::move(by_leader)) {}

  void open() { writer_ = pass_.open_output(index_, pass_.workers.stores()); }
  [[nodiscard]] bool is_open() const { return writer_ != nullptr; }

  // Gives `fill` a sink for these chunks. The header goes with the first of all.
  void put_chunks(Range chunks, const std::function<void(SealedSink& sink)>& fill);
  // Where the output must go in order, this waits for its turn.
  void write(std::uint64_t offset, ConstBytes bytes);
  // Ends that wait, since the turn will never come.
  void give_up() { is_given_up_ = true; }

  // These are called while no lane is at work.
  void sync();
  void close();
  // Once all ranks have closed it: reads back the chunks in which this rank's bytes meet the leader's.
  void check_seams(const Cipher& sealing) const;

 private:
  class Sink;

  const Pass& pass_;
  std::uint64_t index_;
  WriteBytes by_leader_;
  std::unique_ptr<Writer> writer_;
  std::atomic<bool> is_given_up_ = false;

  std::mutex mutex_;
  std::condition_variable turn_;
  std::uint64_t next_offset_ = 0;    // of an output that must go in order
  std::deque<std::uint64_t> seams_;  // their offsets
};

}  // namespace aes_cluster
