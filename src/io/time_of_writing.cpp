#include "io/time_of_writing.hpp"

#include <algorithm>
#include <ctime>

namespace aes_cluster {

timespec time_of_writing(const std::vector<Path>& predecessors) {
  // Replacements in quick succession run ahead of the clock. A time beyond this is not one of theirs.
  constexpr std::time_t most_seconds_ahead = 60;
  const std::time_t now = std::time(nullptr);
  std::time_t first_free = now;
  for (const Path& path : predecessors) {
    const auto status = status_if_reachable(path);
    if (status && status->st_mtim.tv_sec < now + most_seconds_ahead)
      first_free = std::max(first_free, status->st_mtim.tv_sec + 1);
  }
  return first_free == now ? timespec{0, UTIME_OMIT} : timespec{first_free, 0};
}

}  // namespace aes_cluster
