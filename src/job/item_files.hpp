#pragma once

#include <condition_variable>

#include "job/pass.hpp"

namespace aes_cluster {

// The input and the output of one large item, on one rank. All its lanes use it at once. After a failure it
// does nothing more.
class ItemFiles {
 public:
  // `first_turn` is as for `in_turn`. `on_failure` is called once at most.
  ItemFiles(const Pass& pass, std::uint64_t index, std::uint64_t first_turn = 0,
            std::function<void()> on_failure = {})
      : pass_(pass), index_(index), on_failure_(std::move(on_failure)), next_turn_(first_turn) {}

  // As Pass::attempt.
  bool attempt(const std::function<void()>& action);
  [[nodiscard]] bool has_failed() const { return failed_; }

  // The first lane to call this opens the files. It returns whether they are open, for the next four.
  bool open();
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] ItemReader& reader() const { return *reader_; }
  // Null if the output is not wanted.
  [[nodiscard]] Writer* writer() const { return writer_.get(); }
  // Where the output must go in order, this waits for the turn that ends where this one begins.
  void in_turn(Range turn, const std::function<void()>& write);

  // These two are called while no lane is at work. Both make what has been written durable.
  void sync();
  void close();

 private:
  void fail();

  const Pass& pass_;
  std::uint64_t index_;
  std::function<void()> on_failure_;
  std::atomic<bool> failed_ = false;

  std::mutex opening_;
  Plan plan_;
  std::unique_ptr<ItemReader> reader_;
  std::unique_ptr<Writer> writer_;

  std::mutex writing_;
  std::condition_variable turn_has_passed_;
  std::uint64_t next_turn_;
};

}  // namespace aes_cluster
