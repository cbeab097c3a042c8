#include "engine/engine.hpp"

namespace aes_cluster {

void Engine::copy(Located<ConstBytes> from, Located<Bytes> to, std::optional<CallerStream> /*stream*/) {
  std::ranges::copy(from.host_bytes(), to.host_bytes().begin());
}

RangeSet run_in_fragments(Engine& engine, const Submission& whole) {
  const Task& task = whole.task;
  const std::uint64_t unit_bytes = plain_unit_bytes(task.cipher.mode);
  const std::uint64_t fragment_units = engine.most_plaintext_bytes(whole) / unit_bytes;
  if (fragment_units == 0) throw std::length_error("the engine has no room for a chunk");
  RangeSet damaged;
  for (Range units; units.end < task.units();) {
    units = {units.end, units.end + fragment_units};
    // An empty last chunk goes with the fragment before it, which saves a launch.
    if (units.end * unit_bytes >= task.plaintext_bytes()) units.end = task.units();
    damaged.add(engine.submit(whole.part(units))->collect());
  }
  return damaged;
}

}  // namespace aes_cluster
