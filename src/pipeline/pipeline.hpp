#pragma once

#include "core/host.hpp"
#include "engine/engine.hpp"
#include "pipeline/ends.hpp"
#include "pipeline/supervisor.hpp"

namespace aes_cluster {

// Some lanes that use one engine, in one way.
struct Crew {
  Engine* engine = nullptr;
  unsigned lanes = 1;
  std::uint64_t fragment_units = 1;
  bool takes_loans = false;         // its lanes read their input in place where they can
  std::optional<Affinity> cores{};  // where its lanes run, and so where their buffers lie
};

// A set of lanes. Each lane is a thread with two buffers, which takes a fragment through read, cipher and
// write; the stages overlap because the lanes are at different ones. A fragment stays with one thread, so
// there are no queues, and on the CPU it stays in one core's cache. Each lane takes its next fragment when it
// is ready, so a faster crew does more of the work.
class Pipeline {
 public:
  using LaneWork = std::function<void(unsigned lane, Bytes input, Bytes output)>;

  static constexpr unsigned all_lanes = ~0U;

  struct Round {
    Source& source;
    Sink& sink;
    std::string subject;  // the file that the engine's errors name
    // Told of each fragment's size, from its lane, once it is done. The lane ends if it returns false.
    std::function<bool(std::uint64_t plaintext_bytes)> goes_on;
    // These two are for ScatterEngine.
    Engine* detour = nullptr;         // takes the tasks in place of the lanes' own engines
    unsigned batch = 1;               // tasks submitted before any is collected
    unsigned most_lanes = all_lanes;  // the first lane runs on the calling thread
    Trace* trace = nullptr;           // for fragments that are expanded
  };

  Pipeline(Supervisor& supervisor, Mode mode, const std::vector<Crew>& crews);

  // Returns true when the source has no more fragments. It ends earlier, with every begun fragment finished,
  // when the round says so or the supervisor is stopping.
  bool run(const Round& round);

  void on_every_lane(const LaneWork& work, unsigned most_lanes = all_lanes);
  [[nodiscard]] Engine& first_engine() const { return *lanes_.front().crew.engine; }

 private:
  struct Lane {
    Crew crew;
    std::optional<HostBuffer> buffers{};  // the input, then the output
  };

  void in_each_lane(Supervisor& supervisor, unsigned most_lanes,
                    const std::function<void(unsigned lane)>& work);
  bool run_lane(const Round& round, unsigned lane, Bytes input, Bytes output);

  Supervisor& supervisor_;
  std::vector<Lane> lanes_;
};

}  // namespace aes_cluster
