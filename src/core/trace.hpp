#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <vector>

#include "core/range.hpp"

namespace aes_cluster {

enum class Phase : std::uint8_t {
  setup,
  read,
  scatter,
  h2d,
  cipher,
  d2h,
  gather,
  write,
  sync,
  wait,
  compress,
  expand
};

constexpr std::array<std::string_view, 12> phase_names{"setup",  "read", "scatter",  "h2d",
                                                       "cipher", "d2h",  "gather",   "write",
                                                       "sync",   "wait", "compress", "expand"};
using PhaseSeconds = std::array<double, phase_names.size()>;

constexpr std::uint64_t no_fragment = ~std::uint64_t{0};
constexpr std::int32_t no_lane = -1;

// The lowest number that no other living thread had when this one first asked. Each pass starts new threads,
// which so take the numbers of the last ones.
std::int32_t thread_number();

// This host's monotonic clock.
std::uint64_t now_ns();

constexpr double to_seconds(std::uint64_t ns) { return static_cast<double>(ns) * 1e-9; }

struct Event {
  Phase phase = Phase::setup;
  Range ns;  // on the clock of now_ns
  std::uint64_t fragment = no_fragment;
  std::uint64_t bytes = 0;
  std::int32_t thread = no_lane;  // as thread_number gives it, for what the host has timed
  std::int32_t stream = no_lane;  // for what a GPU has timed
};

// Where one rank's time went, in bounded memory. Thread-safe.
class Trace {
 public:
  // Events past the limit still count towards the phases' times.
  explicit Trace(std::size_t event_limit = 0) : event_limit_(event_limit) {}

  void record(const Event& event);
  // Says that this many of the cipher phase's bytes were done on a GPU.
  void count_gpu_bytes(std::uint64_t bytes) { gpu_bytes_ += bytes; }
  // Says that this much plaintext has gone all the way to the output.
  void count_produced_bytes(std::uint64_t bytes) { produced_bytes_ += bytes; }

  // For each phase, the length of the union of its intervals.
  [[nodiscard]] PhaseSeconds seconds() const;
  // For each phase, the sum of its intervals: the time that it took from all lanes together.
  [[nodiscard]] PhaseSeconds lane_seconds() const;
  [[nodiscard]] std::uint64_t bytes(Phase phase) const;
  [[nodiscard]] std::uint64_t gpu_bytes() const { return gpu_bytes_; }
  [[nodiscard]] std::uint64_t produced_bytes() const { return produced_bytes_; }
  [[nodiscard]] std::vector<Event> events() const;
  [[nodiscard]] std::uint64_t dropped_events() const;

 private:
  // Only the latest intervals can still meet a new one, so the earlier are kept as a sum.
  struct Busy {
    RangeSet recent;
    std::uint64_t settled_ns = 0;
    std::uint64_t settled_until = 0;
    std::uint64_t lane_ns = 0;
    std::uint64_t bytes = 0;
  };

  mutable std::mutex mutex_;
  std::size_t event_limit_;
  std::array<Busy, phase_names.size()> busy_;
  std::vector<Event> events_;
  std::uint64_t dropped_events_ = 0;
  std::atomic<std::uint64_t> gpu_bytes_ = 0;
  std::atomic<std::uint64_t> produced_bytes_ = 0;
};

// Tells a profiler of each Timed interval as it happens. `end` gets what `begin` returned.
struct PhaseMarks {
  std::uint64_t (*begin)(const Event&) = [](const Event&) { return std::uint64_t{0}; };
  void (*end)(std::uint64_t) = [](std::uint64_t) {};
};

// Set it before a second thread starts.
extern PhaseMarks phase_marks;

// Records its own lifetime.
class Timed {
 public:
  Timed(Trace& trace, Phase phase, std::uint64_t fragment = no_fragment, std::uint64_t bytes = 0)
      : Timed(&trace, phase, fragment, bytes) {}
  // With a null trace, only a profiler hears of it.
  Timed(Trace* trace, Phase phase, std::uint64_t fragment = no_fragment, std::uint64_t bytes = 0)
      : trace_(trace),
        event_{phase, {}, fragment, bytes, trace != nullptr ? thread_number() : no_lane},
        mark_(phase_marks.begin(event_)) {
    event_.ns.begin =
        now_ns();  // after the number is this thread's, so that its events never cross another's
  }
  Timed(const Timed&) = delete;
  Timed& operator=(const Timed&) = delete;
  ~Timed() {
    phase_marks.end(mark_);
    event_.ns.end = now_ns();
    if (trace_ != nullptr) trace_->record(event_);
  }

  // For work whose size is known only when it ends.
  void set_bytes(std::uint64_t bytes) { event_.bytes = bytes; }

 private:
  Trace* trace_;
  Event event_;
  std::uint64_t mark_;
};

}  // namespace aes_cluster
