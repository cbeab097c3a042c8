#include "mpi/watchdog.hpp"

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "core/stop.hpp"

namespace aes_cluster {

void Watchdog::watch(const std::stop_token& stop) const {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  // Twice running, so that a job that was merely suspended has a second to catch up.
  for (int overdue = 0; overdue != 2;) {
    if (sleeper.wait_for(lock, stop, std::chrono::seconds(1), [&] { return stop.stop_requested(); })) return;
    overdue = now() > (final_deadline_ != never ? final_deadline_ : deadline_) ? overdue + 1 : 0;
  }
  if (speaks_ && final_deadline_ == never) {
    static_cast<void>(
        std::fputs("aes_cluster: MPI has stopped responding: a node or a link is down\n"
                   "aes_cluster: hint: unless the output is there already, run the job again with --resume\n",
                   stderr));
    print_last_output(ExitCode::failure);
  }
  std::_Exit(static_cast<int>(ExitCode::failure));
}

}  // namespace aes_cluster
