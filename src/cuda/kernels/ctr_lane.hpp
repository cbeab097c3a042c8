#pragma once

// One lane's part in AES-CTR.

#include "cuda/kernels/block_span.hpp"
#include "cuda/kernels/rounds.hpp"

namespace aes_cluster::kernels {

// Blocks whose counters differ in their last 32 bits only. A group is 256 counters that differ in the last 8.
struct CtrRun {
  BlockSpan span;
  Words prefix;  // the counter block, with those 32 bits zero
  u32 first_counter;

  [[nodiscard]] AES_CLUSTER_INLINE u32 groups() const {
    return (first_counter % group_blocks + span.blocks() + group_blocks - 1) / group_blocks;
  }
};

// after[p][v] is the state after two rounds when byte p of the counter, from the lowest, is v and the other
// three are zero. The indices are positions in the message, which are not secret.
struct CounterStates {
  std::array<std::array<Words, 256>, 4> after;

  // Writes a lane's eight entries of after[position].
  template <class Aes>
  AES_CLUSTER_INLINE void fill(const Aes& aes, const Words& prefix, u32 position, u32 lane) {
    Batch blocks;
    AES_CLUSTER_UNROLLED
    for (u32 i = 0; i < batch_blocks; ++i) {
      blocks[i] = {prefix[0], prefix[1], prefix[2], (lane + i * warp_lanes) << 8 * (3 - position)};
    }
    blocks = Aes::unpack(first_two_rounds(aes, blocks));
    AES_CLUSTER_UNROLLED
    for (u32 i = 0; i < batch_blocks; ++i) store_words(&after[position][lane + i * warp_lanes], blocks[i]);
  }

  // The state after two rounds of a counter whose lowest byte is zero. Each of the three entries also holds
  // the terms of the bytes that are zero in it. Under XOR those cancel in pairs, which leaves one term for
  // each byte.
  [[nodiscard]] AES_CLUSTER_INLINE Words of_group(u32 counter) const {
    return at(1, counter >> 8 & 0xff) ^ at(2, counter >> 16 & 0xff) ^ at(3, counter >> 24);
  }

  // What must be XORed into that state to give the counter this lowest byte.
  [[nodiscard]] AES_CLUSTER_INLINE Words of_lowest_byte(u32 byte) const { return at(0, byte) ^ at(0, 0); }

  [[nodiscard]] AES_CLUSTER_INLINE Words at(u32 position, u32 byte) const {
    return load_words(&after[position][byte]);
  }
};

// A lane's counters have the same eight lowest bytes in every group. So it keeps the terms of those bytes in
// registers, and starts each block at round 3.
template <class Aes>
class CtrLane {
 public:
  AES_CLUSTER_INLINE CtrLane(const Aes& aes, const CounterStates& states, u32 lane)
      : aes_(aes), states_(states), lane_(lane) {
    Batch terms;
    AES_CLUSTER_UNROLLED
    for (u32 i = 0; i < batch_blocks; ++i) terms[i] = states.of_lowest_byte(lane + i * warp_lanes);
    lowest_bytes_ = Aes::pack(terms);
  }

  // `group` counts from the run's first.
  AES_CLUSTER_INLINE void transform(const CtrRun& run, u32 group) const {
    const u32 counter = (run.first_counter / group_blocks + group) * group_blocks;
    typename Aes::State state = lowest_bytes_;
    Aes::add_to_all(state, states_.of_group(counter));
    const Batch keystream = remaining_rounds(aes_, state);

    const u32 first = counter + lane_ - run.first_counter;
    Batch data = run.span.load_batch(first);
    AES_CLUSTER_UNROLLED
    for (u32 i = 0; i < batch_blocks; ++i) data[i] ^= keystream[i];
    run.span.store_batch(first, data);
  }

 private:
  Aes aes_;
  const CounterStates& states_;
  u32 lane_;
  typename Aes::State lowest_bytes_;
};

}  // namespace aes_cluster::kernels
