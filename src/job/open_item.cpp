#include "job/open_item.hpp"

#include "core/stop.hpp"

namespace aes_cluster {

OpenItem::OpenItem(const Pass& pass, const Stores& stores, const ItemUnits& slice)
    : pass_(pass),
      stores_(stores),
      index_(slice.index),
      schedule_(slice.units, pass.workers.tuning().fragment_units,
                pass.traits.in_order || pass.work.is_pipe() ? unbounded : pass.traits.part_units),
      units_left_(slice.units.size()),
      next_unit_(slice.units.ranges().front().begin) {}

bool OpenItem::attempt(const std::function<void()>& action) {
  bool succeeded = false;
  try {
    succeeded = !failed_ && pass_.attempt(index_, action);
  } catch (...) {
    failed_ = ended_ = true;
    throw;
  }
  if (!succeeded) failed_ = ended_ = true;
  return succeeded;
}

void OpenItem::open() {
  plan_ = pass_.plan_of(index_);
  std::unique_ptr<ItemReader> reader = pass_.open_input(index_, stores_);
  pass_.check_input(index_, *reader);
  writer_ = pass_.open_output(index_, stores_);
  reader_ = std::move(reader);
}

std::optional<Fragment> OpenItem::read(Range units, Bytes buffer,
                                       const std::function<std::uint64_t()>& number) {
  std::unique_lock lock(reading_);
  if (!reader_ && !attempt([&] { open(); })) return std::nullopt;
  if (!pass_.work.is_pipe()) lock.unlock();
  std::optional<Fragment> fragment;
  attempt([&] {
    if (ended_) return;
    const std::uint64_t name = number();
    Timed timed(pass_.team.trace(), Phase::read, name);
    fragment = reader_->read(plan_, units, buffer);
    if (!fragment) {
      ended_ = true;
      return;
    }
    timed.set_bytes(fragment->input.size());
    fragment->task.fragment = name;
  });
  return fragment;
}

void OpenItem::put(const Fragment& fragment, ConstBytes bytes, const RangeSet& damaged) {
  attempt([&] {
    if (pass_.accepts(index_, fragment, damaged) && writer_) write(fragment, bytes);
    if (pass_.purpose == Purpose::produce) pass_.reports.written(index_, fragment.units());
  });
  if ((units_left_ -= fragment.units().size()) == 0) close();
}

void OpenItem::write(const Fragment& fragment, ConstBytes bytes) {
  std::unique_lock lock(writing_, std::defer_lock);
  if (pass_.traits.in_order) {
    // Each lane waits for its turn, and holds its own buffer meanwhile.
    for (lock.lock(); next_unit_ != fragment.units().begin;
         turn_.wait_for(lock, std::chrono::milliseconds(50))) {
      if (pass_.team.halted()) throw Halted();
      if (failed_) return;
    }
  }
  const Timed timed(pass_.team.trace(), writer_->phase(), fragment.task.fragment, bytes.size());
  if (fragment.units().begin == 0 && plan_.output_start != 0)
    writer_->put(0, bytes_of(pass_.work.entry(index_).data));
  writer_->put(fragment.output.begin, bytes);
  if (!pass_.traits.in_order) return;
  next_unit_ = fragment.units().end;
  turn_.notify_all();
}

void OpenItem::sync_output() const {
  if (writer_ && pass_.spec.output.sync) writer_->sync();
}

void OpenItem::sync() {
  if (!reader_) return;
  attempt([&] {
    sync_output();
    pass_.check_input(index_, *reader_);
  });
}

void OpenItem::close() {
  if (!reader_) return;
  ended_ = true;
  attempt([&] {
    const Timed timed(pass_.team.trace(), Phase::sync);
    sync_output();
    pass_.check_input(index_, *reader_);
    if (writer_) pass_.close_output(index_, *writer_);
  });
  writer_.reset();
  reader_.reset();
}

}  // namespace aes_cluster
