#pragma once

#include <atomic>
#include <limits>
#include <thread>

#include "core/trace.hpp"

namespace aes_cluster {

// The last resort when a peer is gone and a call into MPI never returns: it ends the process, so that the job
// does not hold its nodes until the time limit. What is on disk is as after a KILL, which --resume survives.
class Watchdog {
 public:
  explicit Watchdog(bool speaks)
      : speaks_(speaks), thread_([this](const std::stop_token& stop) { watch(stop); }) {}

  void arm(double seconds) { deadline_ = now() + seconds; }
  void disarm() { deadline_ = never; }
  // For good, and without a word.
  void end_within(double seconds) { final_deadline_ = now() + seconds; }

 private:
  static constexpr double never = std::numeric_limits<double>::infinity();
  static double now() { return to_seconds(now_ns()); }

  void watch(const std::stop_token& stop) const;

  bool speaks_;
  std::atomic<double> deadline_ = never;
  std::atomic<double> final_deadline_ = never;  // once it is set, the other does not count
  std::jthread thread_;
};

}  // namespace aes_cluster
