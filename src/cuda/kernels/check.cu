// The second pass, which checks each share of a kernel's work on another multiprocessor.

#include "cuda/kernels/block.cuh"
#include "cuda/kernels/check_lane.hpp"
#include "cuda/kernels/launchers.hpp"

namespace aes_cluster::kernels {
namespace {

constexpr u32 no_share = ~0U;
constexpr u32 schedulers = 4;  // in a multiprocessor; one bitsliced warp keeps one of them busy
constexpr u64 longest_wait_ns = 1'000'000'000;

// What a launch of the second pass has to do.
struct Checking {
  SecondPass pass;
  u32 shares;
  u32 warps;  // those of each block that work, so that a small task is spread over the multiprocessors
  u32 rounds;
  const KeyMaterial* keys;
};

__device__ u64 time_ns() {
  u64 now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// The first share, going round from `start`, that has unchecked work and was not done on `avoided`.
__device__ u32 find_share(const Checking& checking, u32 start, u32 avoided, bool& any_left) {
  any_left = false;
  for (u32 first = 0; first < checking.shares; first += warp_lanes) {
    const volatile DoneShare& share = checking.pass.shares[(start + first + this_lane()) % checking.shares];
    const bool has_work = share.unchecked < share.end;
    const u32 usable = __ballot_sync(all_lanes, has_work & (share.multiprocessor != avoided));
    any_left |= __any_sync(all_lanes, has_work) != 0;
    if (usable != 0) return (start + first + __ffs(usable) - 1) % checking.shares;
  }
  return no_share;
}

// Calls `check` with each chunk or group that this warp draws, and with the multiprocessor that did it.
//
// CUDA places the blocks, so a warp passes over what its own multiprocessor did. If nothing else is left, it
// waits until another has drawn that. A block fills its multiprocessor, so the wait makes the grid's next
// block start elsewhere. Only if other programs hold all the rest for a second does it do that work itself.
template <class Check>
__device__ void for_each_drawn(const Checking& checking, const Check& check) {
  if (this_warp() >= checking.warps) return;
  u32 avoided = this_multiprocessor();
  u32 index = blockIdx.x * checking.shares / gridDim.x;
  u64 idle_since = time_ns();
  for (bool any_left = true; any_left;) {
    const u32 found = find_share(checking, index + 1, avoided, any_left);
    if (found == no_share) {
      if (any_left) __nanosleep(500);
      if (__any_sync(all_lanes, time_ns() - idle_since > longest_wait_ns)) avoided = ~0U;
      continue;
    }
    index = found;
    DoneShare& share = checking.pass.shares[index];
    for (u32 piece = draw(share.unchecked); piece < share.end; piece = draw(share.unchecked))
      check(piece, share.multiprocessor);
    idle_since = time_ns();
  }
}

__device__ void dispute(const Checking& checking, u32 chunk, u32 first_multiprocessor) {
  store_words(checking.pass.dispute, {1, chunk, first_multiprocessor, this_multiprocessor()});
}

using SlicedOnly = SharedAes<0, block_warps>;

__global__ __launch_bounds__(block_threads, 1) void check_ctr_kernel(Checking checking, CtrRun run,
                                                                     u32 first_chunk) {
  auto& aes = shared_memory<SlicedOnly>();
  aes.fill(*checking.keys);
  __syncthreads();
  for_each_drawn(checking, [&](u32 group, u32 multiprocessor) {
    if (check_group(aes.sliced(checking.rounds), run, group, this_lane()) != 0)
      dispute(checking, first_chunk + group / chunk_groups, multiprocessor);
  });
  __syncthreads();
  wipe(aes.keys);
}

// There are two ways to check a chunk. Each lives in shared memory, and gives findings whose `hash` adds up
// over the lanes to the tag, less its length term.

// No table is read at all.
struct ByLogic {
  using Hash = IntegerHash;

  SlicedOnly aes;
  Hash hash;
  Words whole_length_term;

  __device__ LaneFindings check(const Checking& checking, const GcmRun& run, u32 chunk) const {
    const SlicedAes sliced = aes.sliced(checking.rounds);
    const Words nonce = run.nonce(chunk);
    const auto keystream = [&](u32 group) {
      return plain_keystream(sliced, nonce, group * group_blocks + this_lane() + 2);
    };
    LaneFindings findings = check_chunk(keystream, hash, *checking.keys, run, chunk, this_lane());
    const Words mask = plain_keystream(sliced, nonce, 1)[0];
    if (this_lane() == 0) findings.hash ^= mask;
    return findings;
  }
};

// That way takes three times as long as a hybrid kernel, which is chosen for its speed. This one keeps pace.
// It rotates the entries of one table, where the hybrid has four tables and bitsliced warps.
struct ByOneTable {
  using Hash = TableHash;

  SharedAes<1, 0> aes;
  Hash hash;
  Words whole_length_term;

  __device__ LaneFindings check(const Checking& checking, const GcmRun& run, u32 chunk) const {
    const TableAes<1> tables = aes.by_table(checking.rounds);
    ChunkCounters<1> counters(tables, run.nonce(chunk), 0, this_lane());
    const auto keystream = [&](u32 group) { return remaining_rounds(tables, counters.next(group)); };
    LaneFindings findings = check_chunk(keystream, hash, *checking.keys, run, chunk, this_lane());
    const Words mask = tables.encrypt(run.first_block(chunk));
    if (this_lane() == 0) findings.hash ^= mask;
    return findings;
  }
};

// A chunk that the first pass found damaged has been erased. The host checks that one with OpenSSL.
template <class Way>
__global__ __launch_bounds__(block_threads, 1) void check_gcm_kernel(Checking checking, GcmRun run,
                                                                     const u8* damaged) {
  using Hash = typename Way::Hash;
  auto& way = shared_memory<Way>();
  const KeyMaterial& keys = *checking.keys;
  way.aes.fill(keys);
  share_out<Hash::pieces>([&](u32 piece) { way.hash.fill(piece, keys); });
  if (threadIdx.x == block_threads - 1) way.whole_length_term = length_term<Hash>(keys, chunk_bytes);
  __syncthreads();

  for_each_drawn(checking, [&](u32 chunk, u32 multiprocessor) {
    const LaneFindings findings = way.check(checking, run, chunk);
    const u32 bytes = run.bytes(chunk);
    const Words tag = sum_over_lanes(findings.hash) ^
                      (bytes == chunk_bytes ? way.whole_length_term : length_term<Hash>(keys, bytes));
    if ((findings.differences | tag_difference(run, chunk, tag, this_lane())) == 0) return;
    if (run.sealing || damaged[chunk] == 0) dispute(checking, chunk, multiprocessor);
  });

  __syncthreads();
  wipe(way.aes.keys);
  wipe(way.hash);
  wipe(way.whole_length_term);
}

// There are two blocks at least, since one might start where the work was done.
template <class... Parameters>
void launch_check(void (*kernel)(Checking, Parameters...), u32 shared_bytes, u32 pieces,
                  const FirstPass& first, std::type_identity_t<Parameters>... arguments) {
  const u32 wanted = narrow<u32>(divide_up(pieces, schedulers));
  const u32 blocks = std::max(2U, std::min(wanted, narrow<u32>(first.gpu.multiprocessors)));
  const Checking checking{.pass = first.work.second_pass,
                          .shares = first.blocks,
                          .warps = narrow<u32>(divide_up(pieces, blocks)),
                          .rounds = rounds_for(first.task.cipher.key.size()),
                          .keys = first.work.keys};
  launch_grid(kernel, blocks, block_threads, shared_bytes, first.work.stream, checking, arguments...);
}

}  // namespace

void check_ctr(const FirstPass& first, const CtrRun& run) {
  const u32 first_chunk = narrow<u32>(narrow<u64>(run.span.input - first.work.input) / chunk_bytes);
  launch_check(check_ctr_kernel, sizeof(SlicedOnly), run.groups(), first, run, first_chunk);
}

void check_gcm(const FirstPass& first, const GcmRun& run) {
  launch_check(check_gcm_kernel<ByLogic>, sizeof(ByLogic), run.chunks, first, run, first.work.damaged);
}

void check_hybrid_gcm(const FirstPass& first, const GcmRun& run) {
  launch_check(check_gcm_kernel<ByOneTable>, sizeof(ByOneTable), run.chunks, first, run, first.work.damaged);
}

}  // namespace aes_cluster::kernels
