#pragma once

#include "job/compression_lanes.hpp"
#include "job/pass.hpp"

namespace aes_cluster {

// The runner's collective steps, from which a pass is made.
struct PassSteps {
  // Runs `round` until no rank has work left. `sync` makes its work durable for each checkpoint on the way.
  std::function<void(const Round& round, const Team::Step& sync)> run_in_rounds;
  // Runs a step on all ranks, and gives all of them the list as its reports leave it.
  std::function<void(const Team::Step& step)> run_and_share;
};

// Collective. Compresses these large items, which have their new headers. Each goes whole to one rank, unless
// it is so large that the others would wait for that one. Those that are, all ranks do together, one after
// another.
void compress_items(const Pass& pass, CompressionLanes& lanes, const std::vector<std::uint64_t>& items,
                    const PassSteps& steps);

}  // namespace aes_cluster
