#include "core/parallel.hpp"

#include <algorithm>
#include <future>
#include <vector>

#include "core/host.hpp"

namespace aes_cluster {

void for_each_in_parallel(std::uint64_t count, const std::function<void(std::uint64_t index)>& action,
                          unsigned thread_limit) {
  constexpr std::uint64_t fewest_for_a_thread = 256;
  static const unsigned cores = usable_cores();
  const auto threads =
      std::clamp<std::uint64_t>(count / fewest_for_a_thread, 1, std::min(cores, thread_limit));
  const auto do_share = [&](std::uint64_t share) {
    for (std::uint64_t i = count * share / threads; i < count * (share + 1) / threads; ++i) action(i);
  };
  std::vector<std::future<void>> others;
  for (std::uint64_t share = 1; share < threads; ++share)
    others.push_back(std::async(std::launch::async, do_share, share));
  do_share(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace aes_cluster
