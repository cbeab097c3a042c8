#include "core/trace.hpp"

#include <algorithm>
#include <chrono>

#include "core/bytes.hpp"
#include "core/host.hpp"

namespace aes_cluster {
namespace {

class ThreadNumber {
 public:
  ThreadNumber() {
    const std::lock_guard lock(mutex);
    number_ = static_cast<std::size_t>(std::ranges::find(taken, false) - taken.begin());
    if (number_ < taken.size()) taken[number_] = true;
  }
  ThreadNumber(const ThreadNumber&) = delete;
  ThreadNumber& operator=(const ThreadNumber&) = delete;
  ~ThreadNumber() {
    const std::lock_guard lock(mutex);
    if (number_ < taken.size()) taken[number_] = false;
  }

  [[nodiscard]] std::int32_t get() const {
    return number_ < taken.size() ? narrow<std::int32_t>(number_) : no_lane;
  }

 private:
  // Neither needs destroying, so a thread may end after the program's main function has.
  static inline std::mutex mutex;
  static inline std::array<bool, 4 * most_threads> taken{};
  std::size_t number_ = 0;
};

}  // namespace

std::int32_t thread_number() {
  thread_local const ThreadNumber number;
  return number.get();
}

PhaseMarks phase_marks;

std::uint64_t now_ns() {
  const std::chrono::nanoseconds time = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(time.count());
}

void Trace::record(const Event& event) {
  constexpr std::size_t recent_limit = 4096;
  const std::lock_guard lock(mutex_);
  Busy& busy = busy_.at(static_cast<std::size_t>(event.phase));
  busy.lane_ns += event.ns.size();
  busy.bytes += event.bytes;
  busy.recent.add(overlap(event.ns, {busy.settled_until, ~std::uint64_t{0}}));
  if (busy.recent.count() > recent_limit) {
    const Range oldest = busy.recent.take_first();
    busy.settled_ns += oldest.size();
    busy.settled_until = oldest.end;
  }
  if (events_.size() < event_limit_) {
    events_.push_back(event);
  } else {
    ++dropped_events_;
  }
}

PhaseSeconds Trace::seconds() const {
  const std::lock_guard lock(mutex_);
  PhaseSeconds seconds{};
  for (std::size_t i = 0; i < seconds.size(); ++i) {
    seconds[i] = to_seconds(busy_[i].settled_ns + busy_[i].recent.size());
  }
  return seconds;
}

PhaseSeconds Trace::lane_seconds() const {
  const std::lock_guard lock(mutex_);
  PhaseSeconds seconds{};
  for (std::size_t i = 0; i < seconds.size(); ++i) seconds[i] = to_seconds(busy_[i].lane_ns);
  return seconds;
}

std::uint64_t Trace::bytes(Phase phase) const {
  const std::lock_guard lock(mutex_);
  return busy_.at(static_cast<std::size_t>(phase)).bytes;
}

std::vector<Event> Trace::events() const {
  const std::lock_guard lock(mutex_);
  return events_;
}

std::uint64_t Trace::dropped_events() const {
  const std::lock_guard lock(mutex_);
  return dropped_events_;
}

}  // namespace aes_cluster
