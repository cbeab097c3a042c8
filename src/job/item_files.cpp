#include "job/item_files.hpp"

namespace aes_cluster {

bool ItemFiles::attempt(const std::function<void()>& action) {
  try {
    if (!failed_ && pass_.attempt(index_, action)) return true;
  } catch (...) {
    pass_.team.halt();  // before any lane can take the item's end for a success
    fail();
    throw;
  }
  fail();
  return false;
}

void ItemFiles::fail() {
  if (!failed_.exchange(true) && on_failure_) on_failure_();
}

bool ItemFiles::open() {
  const std::lock_guard lock(opening_);
  return attempt([&] {
    if (reader_) return;
    plan_ = pass_.plan_of(index_);
    std::unique_ptr<ItemReader> reader = pass_.open_input(index_, pass_.workers.stores());
    pass_.check_input(index_, *reader);
    writer_ = pass_.open_output(index_, pass_.workers.stores());
    reader_ = std::move(reader);
  });
}

// A lane holds its own buffer meanwhile.
void ItemFiles::in_turn(Range turn, const std::function<void()>& write) {
  if (!pass_.traits.in_order) return write();
  std::unique_lock lock(writing_);
  for (; next_turn_ != turn.begin; turn_has_passed_.wait_for(lock, std::chrono::milliseconds(50))) {
    if (pass_.team.halted()) throw Halted();
    if (failed_) return;
  }
  write();
  next_turn_ = turn.end;
  turn_has_passed_.notify_all();
}

void ItemFiles::sync() {
  if (!reader_) return;
  attempt([&] {
    if (writer_ && pass_.spec.output.sync) writer_->sync();
    pass_.check_input(index_, *reader_);
  });
}

void ItemFiles::close() {
  if (!reader_) return;
  const Timed timed(pass_.team.trace(), Phase::sync);
  sync();
  if (writer_) attempt([&] { pass_.close_output(index_, *writer_); });
  writer_.reset();
  reader_.reset();
}

}  // namespace aes_cluster
