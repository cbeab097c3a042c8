#include "job/large_items.hpp"

#include "job/item_files.hpp"
#include "pipeline/schedule.hpp"

namespace aes_cluster {

// One rank's share of a large item, on its way from the input to the output. All the lanes use it at once.
// The first to read opens the files, and the last to write closes them.
class OpenItem {
 public:
  OpenItem(const Pass& pass, const Share& share)
      : pass_(pass),
        index_(share.index),
        output_(share.output),
        straddling_(share.straddling),
        schedule_(share.units, pass.traits.is_sequential ? unbounded : pass.traits.part_units,
                  pass.layout_of(share.index).grain_units()),
        files_(pass, share.index, share.units_with_straddling().take_first().begin),
        units_left_(share.units_with_straddling().size()) {}

  // The units that this lane should read next, if there are any left.
  std::optional<Range> next_units(const FragmentRequest& request) {
    if (ended_ || files_.has_failed()) return std::nullopt;
    if (straddling_ && !straddling_taken_.exchange(true)) return Range{*straddling_, *straddling_ + 1};
    return schedule_.next(request.lane, request.most_units);
  }

  // Returns nothing if the item has failed, or is a pipe that has ended, or if this is the straddling unit,
  // which is finished here. `number` gives a fragment's name in the trace.
  std::optional<LoadedFragment> read(Range units, const FragmentRequest& request,
                                     const std::function<std::uint64_t()>& number) {
    if (!files_.open()) return std::nullopt;
    std::unique_lock lock(reading_, std::defer_lock);
    if (pass_.is_pipe) lock.lock();
    if (units.begin == straddling_) {
      put_straddling(units);
      return std::nullopt;
    }
    std::optional<LoadedFragment> loaded;
    files_.attempt([&] {
      if (ended_) return;
      const std::uint64_t name = number();
      Timed timed(pass_.team.trace(), Phase::read, name);
      if (request.takes_loans) loaded = take_loan(units, request.pinner);
      if (!loaded) loaded = files_.reader().read(files_.plan(), units, request.buffer);
      if (!loaded) {
        ended_ = true;
        return;
      }
      timed.set_bytes(loaded->fragment.input.size());
      loaded->fragment.task.fragment = name;
      Writer* const writer = files_.writer();
      loaded->verdicts_only = writer == nullptr && loaded->fragment.task.cipher.mode == Mode::open;
      if (writer != nullptr) loaded->output_offset = writer->buffer_offset(loaded->fragment.output.begin);
    });
    return loaded;
  }

  // As Source::fail_if_changed.
  bool fail_if_changed(const Loan& loan) {
    return !files_.attempt([&] {
      pass_.check_loan(index_, files_.reader(), loan);
      pass_.check_input(index_, files_.reader());
    });
  }

  void put(const Fragment& fragment, ConstBytes bytes, const RangeSet& damaged, const Loan* loan = nullptr) {
    files_.attempt([&] {
      if (loan != nullptr) pass_.check_loan(index_, files_.reader(), *loan);
      const bool accepted = pass_.accepts(index_, fragment, damaged);
      if (files_.writer() != nullptr) {
        files_.in_turn(fragment.units(), [&] {
          if (accepted) write(fragment, bytes);
        });
      }
      if (pass_.purpose == Purpose::produce) report_written(fragment);
    });
    if ((units_left_ -= fragment.units().size()) == 0) close();
  }

  // As for ItemFiles.
  void sync() { files_.sync(); }
  void close() { files_.close(); }

 private:
  // Padding has to be written after the input, so a fragment that needs it is read.
  std::optional<LoadedFragment> take_loan(Range units, const Pinner& pinner) const {
    if (pass_.is_pipe) return std::nullopt;
    LoadedFragment loaded{files_.plan().fragment(units)};
    if (loaded.fragment.input.size() == loaded.fragment.task.input_bytes)
      loaded.loan = files_.reader().lend(loaded.fragment.input, pinner);
    return loaded.loan ? std::optional(std::move(loaded)) : std::nullopt;
  }

  // It bypasses the pipeline, which would count its bytes a second time.
  void put_straddling(Range unit) {
    ComputedFragment computed;
    if (!files_.attempt([&] { computed = compute_on_cpu(files_.reader(), files_.plan(), unit); })) return;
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

  void write(const Fragment& fragment, ConstBytes bytes) {
    Writer& writer = *files_.writer();
    const Range own = overlap(fragment.output, output_);
    const Timed timed(pass_.team.trace(), writer.phase(), fragment.task.fragment, own.size());
    if (fragment.units().begin == 0 && files_.plan().output_start != 0)
      writer.put(0, bytes_of(pass_.work.entry(index_).data));
    writer.put(own.begin, bytes.subspan(own.begin - fragment.output.begin, own.size()));
  }

  const Pass& pass_;
  std::uint64_t index_;
  Range output_;
  std::optional<std::uint64_t> straddling_;
  std::atomic<bool> straddling_taken_ = false;
  Schedule schedule_;
  ItemFiles files_;
  std::atomic<bool> ended_ = false;
  std::atomic<std::uint64_t> units_left_;
  std::mutex reading_;  // held while a pipe is read
};

std::shared_ptr<OpenItem> LargeItems::take(const FragmentRequest& request, Range& units) {
  std::shared_ptr<OpenItem> earlier;  // if it has failed, it closes its files after the lock is released
  const std::lock_guard lock(mutex_);
  while (true) {
    if (const auto next = latest_ ? latest_->next_units(request) : std::nullopt) {
      units = *next;
      return latest_;
    }
    if (next_share_ == shares_.size()) return nullptr;
    earlier = std::exchange(latest_, std::make_shared<OpenItem>(pass_, shares_[next_share_++]));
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
