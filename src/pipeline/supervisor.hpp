#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace aes_cluster {

// What the lanes of a pipeline report to, and what tells them to end early. Every member is thread-safe.
class Supervisor {
 public:
  virtual ~Supervisor() = default;

  // Says that something has failed, so that all other work gives up.
  virtual void halt() = 0;
  [[nodiscard]] virtual bool halted() const = 0;
  // Whether a stop has been asked for. Work that has begun is then finished, and no more is begun.
  [[nodiscard]] virtual bool stopping() const = 0;
  virtual void add_progress(std::uint64_t bytes) = 0;

  // Throws if the job has been halted or is stopping. `name` is what the error calls the data.
  void check_goes_on(std::string_view name) const;
};

// Runs `work` on this many threads at once. The first failure halts the supervisor, and is rethrown.
void in_parallel(Supervisor& supervisor, unsigned lanes, const std::function<void(unsigned lane)>& work);

}  // namespace aes_cluster
