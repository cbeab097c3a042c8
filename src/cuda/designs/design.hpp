#pragma once

// What the rest of the program knows of a design: a kernel kept for study, with the pipeline of its paper.

#include <array>
#include <string_view>

#include "format/task.hpp"

namespace aes_cluster {

enum class HostMemory : std::uint8_t { pinned, pageable };
// Under serial, a stream's work starts only when the host has seen the previous stream's end.
enum class StreamOrder : std::uint8_t { independent, serial };
enum class Memory : std::uint8_t { shared, constant, global };

constexpr std::array<std::string_view, 2> names_of(HostMemory /*kind*/) { return {"pinned", "pageable"}; }
constexpr std::array<std::string_view, 2> names_of(StreamOrder /*kind*/) { return {"independent", "serial"}; }
constexpr std::array<std::string_view, 3> names_of(Memory /*kind*/) {
  return {"shared", "constant", "global"};
}

constexpr unsigned block_threads_step = 8;
constexpr unsigned most_block_threads = 1024;

constexpr bool is_block_size(unsigned threads) {
  return threads != 0 && threads <= most_block_threads && threads % block_threads_step == 0;
}

struct PipelinePreset {
  unsigned streams = 0;  // 0 leaves the streams and the fragment size to the program's defaults
  HostMemory host_memory = HostMemory::pinned;
  StreamOrder stream_order = StreamOrder::independent;
};

// The papers give each stream one equal part of the input, and Pousa et al. hold at most 256 MiB on the GPU.
constexpr std::uint64_t preset_fragment_units(std::uint64_t units, std::uint64_t unit_bytes,
                                              unsigned streams) {
  return std::max<std::uint64_t>(divide_up(std::min(units, 256 * mib / unit_bytes), streams), 1);
}

// The work of one round on one cipher block, counted from the source.
struct RoundCost {
  unsigned lookups = 0;
  Memory lookup_memory = Memory::shared;
  unsigned state_accesses = 0;  // to shared memory
  unsigned arithmetic = 0;
};

struct Design {
  Mode mode = Mode::ctr;  // the one that its paper measures
  unsigned block_threads = 0;
  PipelinePreset pipeline;
  RoundCost round;
  unsigned global_accesses = 0;  // the loads and stores of one cipher block
};

}  // namespace aes_cluster
