#include "job/large_items.hpp"

#include <condition_variable>

#include "compression/slab.hpp"
#include "core/stop.hpp"
#include "pipeline/schedule.hpp"

namespace aes_cluster {

// One rank's share of a large item, on its way from the input to the output. All the lanes use it at once.
// The first to read opens the files, and the last to write closes them.
class OpenItem {
 public:
  OpenItem(const Pass& pass, const Stores& stores, const Share& share)
      : pass_(pass),
        stores_(stores),
        index_(share.index),
        output_(share.output),
        straddling_(share.straddling),
        schedule_(share.units, pass.traits.in_order || pass.is_pipe ? unbounded : pass.traits.part_units,
                  pass.layout_of(share.index).expands ? largest_frame_units : 1),
        units_left_(share.units_with_straddling().size()),
        next_unit_(share.units_with_straddling().take_first().begin) {}

  // The units that this lane should read next, if there are any left.
  std::optional<Range> next_units(const FragmentRequest& request) {
    if (ended_) return std::nullopt;
    if (straddling_ && !straddling_taken_.exchange(true)) return Range{*straddling_, *straddling_ + 1};
    return schedule_.next(request.lane, request.most_units);
  }

  // Returns nothing if the item has failed, or is a pipe that has ended, or if this is the straddling unit,
  // which is finished here. `number` gives a fragment's name in the trace.
  std::optional<LoadedFragment> read(Range units, const FragmentRequest& request,
                                     const std::function<std::uint64_t()>& number) {
    std::unique_lock lock(reading_);
    if (!reader_ && !attempt([&] { open(); })) return std::nullopt;
    if (!pass_.is_pipe) lock.unlock();
    if (units.begin == straddling_) {
      put_straddling(units);
      return std::nullopt;
    }
    std::optional<LoadedFragment> loaded;
    attempt([&] {
      if (ended_) return;
      const std::uint64_t name = number();
      Timed timed(pass_.team.trace(), Phase::read, name);
      if (request.takes_loans) loaded = take_loan(units, request.pinner);
      if (!loaded) loaded = reader_->read(plan_, units, request.buffer);
      if (!loaded) {
        ended_ = true;
        return;
      }
      timed.set_bytes(loaded->fragment.input.size());
      loaded->fragment.task.fragment = name;
      loaded->verdicts_only = !writer_ && loaded->fragment.task.cipher.mode == Mode::open;
      if (writer_) loaded->output_offset = writer_->buffer_offset(loaded->fragment.output.begin);
    });
    return loaded;
  }

  // As Source::fail_if_changed.
  bool fail_if_changed(const Loan& loan) {
    return !attempt([&] {
      pass_.check_loan(index_, *reader_, loan);
      pass_.check_input(index_, *reader_);
    });
  }

  void put(const Fragment& fragment, ConstBytes bytes, const RangeSet& damaged, const Loan* loan = nullptr) {
    attempt([&] {
      if (loan != nullptr) pass_.check_loan(index_, *reader_, *loan);
      const bool accepted = pass_.accepts(index_, fragment, damaged);
      if (writer_)
        in_turn(fragment, [&] {
          if (accepted) write(fragment, bytes);
        });
      if (pass_.purpose == Purpose::produce) report_written(fragment);
    });
    if ((units_left_ -= fragment.units().size()) == 0) close();
  }

  // These two are called while no lane is at work. The first makes what has been written durable.
  void sync() {
    if (!reader_) return;
    attempt([&] {
      sync_output();
      pass_.check_input(index_, *reader_);
    });
  }

  void close() {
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

 private:
  bool attempt(const std::function<void()>& action) {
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

  void open() {
    plan_ = pass_.plan_of(index_);
    std::unique_ptr<ItemReader> reader = pass_.open_input(index_, stores_);
    pass_.check_input(index_, *reader);
    writer_ = pass_.open_output(index_, stores_);
    reader_ = std::move(reader);
  }

  // Padding has to be written after the input, so a fragment that needs it is read.
  std::optional<LoadedFragment> take_loan(Range units, const Pinner& pinner) const {
    if (pass_.is_pipe) return std::nullopt;
    LoadedFragment loaded{plan_.fragment(units)};
    if (loaded.fragment.input.size() == loaded.fragment.task.input_bytes)
      loaded.loan = reader_->lend(loaded.fragment.input, pinner);
    return loaded.loan ? std::optional(std::move(loaded)) : std::nullopt;
  }

  // It bypasses the pipeline, which would count its bytes a second time.
  void put_straddling(Range unit) {
    ComputedFragment computed;
    if (!attempt([&] { computed = compute_on_cpu(*reader_, plan_, unit); })) return;
    computed.fragment.task.fragment = no_fragment;
    put(computed.fragment, computed.bytes, computed.damaged);
  }

  void report_written(const Fragment& fragment) const {
    Range whole = fragment.units();
    if (fragment.output.begin < output_.begin)
      pass_.reports.half_written(index_, whole.begin++, Half::second);
    if (fragment.output.end > output_.end) pass_.reports.half_written(index_, --whole.end, Half::first);
    pass_.reports.written(index_, whole);
  }

  // Where the output must go in order, each lane waits for its turn, and holds its own buffer meanwhile.
  void in_turn(const Fragment& fragment, const std::function<void()>& action) {
    if (!pass_.traits.in_order) return action();
    std::unique_lock lock(writing_);
    for (; next_unit_ != fragment.units().begin; turn_.wait_for(lock, std::chrono::milliseconds(50))) {
      if (pass_.team.halted()) throw Halted();
      if (failed_) return;
    }
    action();
    next_unit_ = fragment.units().end;
    turn_.notify_all();
  }

  void write(const Fragment& fragment, ConstBytes bytes) {
    const Range own = overlap(fragment.output, output_);
    const Timed timed(pass_.team.trace(), writer_->phase(), fragment.task.fragment, own.size());
    if (fragment.units().begin == 0 && plan_.output_start != 0)
      writer_->put(0, bytes_of(pass_.work.entry(index_).data));
    writer_->put(own.begin, bytes.subspan(own.begin - fragment.output.begin, own.size()));
  }

  void sync_output() const {
    if (writer_ && pass_.spec.output.sync) writer_->sync();
  }

  const Pass& pass_;
  const Stores& stores_;
  std::uint64_t index_;
  Range output_;
  std::optional<std::uint64_t> straddling_;
  std::atomic<bool> straddling_taken_ = false;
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

LargeItems::LargeItems(const Pass& pass, Stores stores, std::vector<Share> shares)
    : pass_(pass), stores_(std::move(stores)), shares_(std::move(shares)) {}

std::shared_ptr<OpenItem> LargeItems::take(const FragmentRequest& request, Range& units) {
  std::shared_ptr<OpenItem> earlier;  // if it has failed, it closes its files after the lock is released
  const std::lock_guard lock(mutex_);
  while (true) {
    if (const auto next = latest_ ? latest_->next_units(request) : std::nullopt) {
      units = *next;
      return latest_;
    }
    if (next_share_ == shares_.size()) return nullptr;
    earlier = std::exchange(latest_, std::make_shared<OpenItem>(pass_, stores_, shares_[next_share_++]));
  }
}

std::optional<LoadedFragment> LargeItems::next(const FragmentRequest& request) {
  // The readers number their fragments in turn.
  const auto number = [this] {
    return fragments_++ * pass_.workers.readers() + narrow<unsigned>(pass_.team.rank());
  };
  Range units;
  while (std::shared_ptr<OpenItem> item = take(request, units)) {
    std::optional<LoadedFragment> loaded = item->read(units, request, number);
    if (!loaded) continue;
    const std::lock_guard lock(mutex_);
    in_flight_[loaded->fragment.task.fragment] = std::move(item);
    return loaded;
  }
  return std::nullopt;
}

std::shared_ptr<OpenItem> LargeItems::land(const LoadedFragment& loaded) {
  const std::lock_guard lock(mutex_);
  return std::move(in_flight_.extract(loaded.fragment.task.fragment).mapped());
}

bool LargeItems::fail_if_changed(const LoadedFragment& loaded) {
  return land(loaded)->fail_if_changed(*loaded.loan);
}

void LargeItems::put(const LoadedFragment& loaded, ConstBytes bytes, const RangeSet& damaged) {
  land(loaded)->put(loaded.fragment, bytes, damaged, loaded.loan.get());
}

void LargeItems::sync() {
  if (latest_) latest_->sync();
}

void LargeItems::close() {
  if (latest_) std::exchange(latest_, nullptr)->close();
}

}  // namespace aes_cluster
