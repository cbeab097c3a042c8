#include "pipeline/supervisor.hpp"

#include <mutex>
#include <thread>
#include <vector>

#include "core/stop.hpp"

namespace aes_cluster {

void Supervisor::check_goes_on(std::string_view name) const {
  if (halted()) throw Halted();
  if (stopping()) throw stopped_error(name);
}

void in_parallel(Supervisor& supervisor, unsigned lanes, const std::function<void(unsigned)>& work) {
  std::mutex mutex;
  std::exception_ptr failure;
  const auto guarded = [&](const auto& action) {
    try {
      action();
    } catch (const Halted&) {
      supervisor.halt();
    } catch (...) {
      const std::lock_guard lock(mutex);
      if (!failure) failure = std::current_exception();
      supervisor.halt();
    }
  };
  {
    std::vector<std::jthread> threads;
    guarded([&] {
      for (unsigned lane = 1; lane < lanes; ++lane) {
        threads.emplace_back([&, lane] { guarded([&] { work(lane); }); });
      }
    });
    guarded([&] { work(0); });
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace aes_cluster
