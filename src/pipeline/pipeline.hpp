#pragma once

#include "engine/engine.hpp"
#include "pipeline/ends.hpp"
#include "pipeline/supervisor.hpp"

namespace aes_cluster {

// A set of lanes. Each lane is a thread with two buffers, which takes a fragment through read, cipher and
// write; the stages overlap because the lanes are at different ones. A fragment stays with one thread, so
// there are no queues, and on the CPU it stays in one core's cache.
class Pipeline {
 public:
  using LaneWork = std::function<void(unsigned lane, Bytes input, Bytes output)>;

  struct Round {
    Source& source;
    Sink& sink;
    Engine& engine;
    std::string subject;     // the file that the engine's errors name
    unsigned batch = 1;      // tasks submitted before any is collected; more than 1 only for ScatterEngine
    std::uint64_t until_ns;  // no new fragment is begun after this
  };

  Pipeline(Supervisor& supervisor, Engine& engine, unsigned lanes, std::size_t buffer_bytes);

  // Returns true when the source has no more fragments. It ends earlier, with every begun fragment finished,
  // when the time is up or the supervisor is stopping.
  bool run(const Round& round);

  void on_every_lane(const LaneWork& work);

 private:
  bool run_lane(const Round& round, unsigned lane, Bytes input, Bytes output);

  Supervisor& supervisor_;
  std::size_t buffer_bytes_;
  std::vector<std::optional<HostBuffer>> buffers_;  // each lane's input, then its output
};

}  // namespace aes_cluster
