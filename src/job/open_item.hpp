#pragma once

#include <condition_variable>

#include "job/pass.hpp"
#include "pipeline/schedule.hpp"

namespace aes_cluster {

// One rank's slice of a large item, on its way from the input to the output. All the lanes use it at once.
// The first to read opens the files, and the last to write closes them.
class OpenItem {
 public:
  OpenItem(const Pass& pass, const Stores& stores, const ItemUnits& slice);

  // The units that this lane should read next, if there are any left.
  std::optional<Range> next_units(unsigned lane) { return ended_ ? std::nullopt : schedule_.next(lane); }
  // Returns nothing if the item has failed, or is a pipe that has ended. `number` gives a fragment's name in
  // the trace.
  std::optional<Fragment> read(Range units, Bytes buffer, const std::function<std::uint64_t()>& number);
  void put(const Fragment& fragment, ConstBytes bytes, const RangeSet& damaged);

  // These are called while no lane is at work. The first makes what has been written durable.
  void sync();
  void close();

 private:
  bool attempt(const std::function<void()>& action);
  void open();
  void write(const Fragment& fragment, ConstBytes bytes);
  void sync_output() const;

  const Pass& pass_;
  const Stores& stores_;
  std::uint64_t index_;
  Schedule schedule_;
  Plan plan_;
  std::unique_ptr<ItemReader> reader_;
  std::unique_ptr<Writer> writer_;
  std::atomic<bool> ended_ = false;
  std::atomic<bool> failed_ = false;
  std::atomic<std::uint64_t> units_left_;

  std::mutex reading_;  // held while the files are opened, and while a pipe is read
  std::mutex writing_;  // held while an output that must go in order is written
  std::condition_variable turn_;
  std::uint64_t next_unit_;
};

}  // namespace aes_cluster
