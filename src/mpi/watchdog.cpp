#include "mpi/watchdog.hpp"

#include <cstdio>
#include <cstdlib>

#include "core/stop.hpp"

namespace aes_cluster {

namespace {

std::chrono::steady_clock::time_point from_now(double seconds) {
  return std::chrono::steady_clock::now() +
         std::chrono::duration_cast<std::chrono::nanoseconds>(std::chrono::duration<double>(seconds));
}

}  // namespace

void Watchdog::arm(double seconds) {
  const std::lock_guard lock(mutex_);
  if (!final_) deadline_ = from_now(seconds);
}

void Watchdog::disarm() {
  const std::lock_guard lock(mutex_);
  if (!final_) deadline_ = Clock::time_point::max();
}

void Watchdog::end_within(double seconds) {
  const std::lock_guard lock(mutex_);
  final_ = true;
  deadline_ = from_now(seconds);
}

void Watchdog::watch(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  // Twice running, so that a job that was merely suspended has a second to catch up.
  for (int overdue = 0; overdue != 2;) {
    if (never_.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); })) return;
    overdue = Clock::now() > deadline_ ? overdue + 1 : 0;
  }
  if (speaks_ && !final_) {
    static_cast<void>(
        std::fputs("aes_cluster: MPI has stopped responding: a node or a link is down\n"
                   "aes_cluster: hint: unless the output is there already, run the job again with --resume\n",
                   stderr));
    print_last_output(ExitCode::failure);
  }
  std::_Exit(static_cast<int>(ExitCode::failure));
}

}  // namespace aes_cluster
