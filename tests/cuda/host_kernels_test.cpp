// The kernels' own arithmetic, run on the host one lane after another.

#include <bitset>

#include "conformance.hpp"
#include "core/error.hpp"
#include "cuda/kernels/check_lane.hpp"
#include "cuda/kernels/runs.hpp"
#include "cuda/kernels/sliced_aes.hpp"

namespace aes_cluster {
namespace {

using namespace kernels;

template <u32 Count>
const RoundTables<Count>& round_tables() {
  static const auto tables = [] {
    constexpr auto round_table = make_round_table();
    auto filled = std::make_unique<RoundTables<Count>>();
    for (u32 piece = 0; piece < filled->pieces; ++piece) filled->fill(piece, round_table.data());
    return filled;
  }();
  return *tables;
}

struct Keys {
  explicit Keys(const Key& key) : rounds(rounds_for(key.size())) {
    derive_key_material(key.bytes(), material);
    std::ranges::transform(material.round_keys, planes.begin(), spread);
  }

  // Bitsliced for no tables.
  template <u32 Tables>
  [[nodiscard]] auto aes(u32 lane) const {
    if constexpr (Tables == 0) {
      return SlicedAes(planes.data(), rounds);
    } else {
      return TableAes<Tables>(round_tables<Tables>(), lane, material.round_keys.data(), rounds);
    }
  }

  u32 rounds;
  KeyMaterial material{};
  std::array<Planes, max_round_keys> planes{};
};

template <u32 Tables>
RangeSet run_ctr(const Task& task, ConstBytes input, Bytes output) {
  const Keys keys(task.cipher.key);
  for (const CtrRun& run : ctr_runs(task, input.data(), output.data())) {
    CounterStates states{};
    for (u32 thread = 0; thread < 4 * warp_lanes; ++thread) {
      const u32 lane = thread % warp_lanes;
      states.fill(keys.aes<Tables>(lane), run.prefix, thread / warp_lanes, lane);
    }
    for (u32 lane = 0; lane < warp_lanes; ++lane) {
      const CtrLane worker(keys.aes<Tables>(lane), states, lane);
      for (u32 group = 0; group < run.groups(); ++group) worker.transform(run, group);
    }
  }
  return {};
}

// Chunks are split into one, two and four parts in turn, and every other is bitsliced, as in a hybrid kernel.
template <u32 Tables, class Hash>
Words transform_chunk(const Keys& keys, const Hash& hash, const GcmRun& run, u32 chunk) {
  const u64 variation = chunk + run.plaintext_bytes;
  const u32 groups = chunk_groups >> variation % 3;
  Words tag = tag_mask<Hash>(keys.aes<Tables>(0), keys.material, run, chunk);
  for (u32 lane = 0; lane < warp_lanes; ++lane) {
    const auto aes = keys.aes<Tables>(lane);
    const auto finish = [&](const Batch& states) {
      if (variation % 2 == 0) return remaining_rounds(aes, states);
      return remaining_rounds(keys.aes<0>(lane), SlicedAes::pack(states));
    };
    for (u32 first = 0; first < chunk_groups; first += groups) {
      tag ^= transform_part(aes, finish, hash, keys.material, run, {chunk, first, groups}, lane);
    }
  }
  return tag;
}

template <u32 Tables, class Hash>
RangeSet run_gcm(const Task& task, ConstBytes input, Bytes output) {
  const Keys keys(task.cipher.key);
  const auto hash = std::make_unique<Hash>();
  for (u32 piece = 0; piece < Hash::pieces; ++piece) hash->fill(piece, keys.material);
  const GcmRun run = gcm_run(task, input.data(), output.data());
  RangeSet damaged;
  for (u32 chunk = 0; chunk < run.chunks; ++chunk) {
    if (!settle_tag(run, chunk, transform_chunk<Tables>(keys, *hash, run, chunk))) {
      damaged.add({task.first_unit + chunk, task.first_unit + chunk + 1});
    }
  }
  return damaged;
}

INSTANTIATE_TEST_SUITE_P(Host, Ctr,
                         testing::Values(Subject{"four-tables", run_ctr<4>}, Subject{"one-table", run_ctr<1>},
                                         Subject{"bitsliced", run_ctr<0>}),
                         subject_name);

INSTANTIATE_TEST_SUITE_P(Host, Gcm,
                         testing::Values(Subject{"table-hash", run_gcm<4, TableHash>},
                                         Subject{"integer-hash", run_gcm<1, IntegerHash>},
                                         Subject{"clmad-hash", run_gcm<4, ClmadHash>}),
                         subject_name);

// Whether the second pass finds that the output is what the task makes of the input.
bool passes_check(const Task& task, ConstBytes input, Bytes output) {
  const Keys keys(task.cipher.key);
  const SlicedAes aes = keys.aes<0>(0);
  u32 wrong = 0;
  if (task.cipher.mode == Mode::ctr) {
    for (const CtrRun& run : ctr_runs(task, input.data(), output.data())) {
      for (u32 i = 0; i < run.groups() * warp_lanes; ++i)
        wrong |= check_group(aes, run, i / warp_lanes, i % warp_lanes);
    }
    return wrong == 0;
  }
  IntegerHash hash{};
  hash.fill(0, keys.material);
  const GcmRun run = gcm_run(task, input.data(), output.data());
  for (u32 chunk = 0; chunk < run.chunks; ++chunk) {
    Words tag = plain_keystream(aes, run.nonce(chunk), 1)[0] ^
                length_term<IntegerHash>(keys.material, run.bytes(chunk));
    for (u32 lane = 0; lane < warp_lanes; ++lane) {
      const auto keystream = [&](u32 group) {
        return plain_keystream(aes, run.nonce(chunk), group * group_blocks + lane + 2);
      };
      const LaneFindings findings = check_chunk(keystream, hash, keys.material, run, chunk, lane);
      wrong |= findings.differences;
      tag ^= findings.hash;
    }
    for (u32 lane = 0; lane < warp_lanes; ++lane) wrong |= tag_difference(run, chunk, tag, lane);
  }
  return wrong == 0;
}

TEST(SecondPass, AcceptsOpensslsResultAndNoOther) {
  Samples samples(8);
  const auto check = [&](const Task& task, const Data& input) {
    Data output = openssl_output(task, input);
    ASSERT_TRUE(passes_check(task, input, output));
    for (const std::size_t at : {std::size_t{0}, samples.below(output.size()), output.size() - 1}) {
      output[at] ^= 0x10;
      EXPECT_FALSE(passes_check(task, input, output)) << "at " << at;
      output[at] ^= 0x10;
    }
  };
  for (const std::uint64_t size : {1U, 15U, 16U, 17U, 4095U, 4096U, 4113U, 16383U, 16384U, 16385U}) {
    SCOPED_TRACE(size);
    const Data plain = samples.data(size);
    const Task seal = samples.task(Mode::seal, size % 2 == 0 ? 16 : 32, size, 5);
    check(samples.task(Mode::ctr, 24, size), plain);
    check(seal, plain);
    check(opening(seal), openssl_output(seal, plain));
  }
}

constexpr u32 banks = 32;
constexpr u32 bank_bytes = 4;

TEST(Banks, EachLaneHasItsOwnForEveryAesLookup) {
  const auto& tables = round_tables<4>();
  for (u32 lane = 0; lane < warp_lanes; ++lane) {
    for (u32 row = 0; row < 4; ++row) {
      for (u32 byte = 0; byte < 256; ++byte) {
        const u32 column = ~(0xffU << 8 * row) | byte << 8 * row;
        const u64 offset = tables.address(lane, row, column, row) - shared_address(&tables);
        ASSERT_LT(offset, sizeof tables);
        ASSERT_EQ(offset / bank_bytes % banks, lane);
      }
    }
  }
}

TEST(Banks, EightNeighboursCoverThemAllInEveryHashLookup) {
  Samples samples(2);
  const auto hash = std::make_unique<TableHash>();
  for (u32 trial = 0; trial < 4096; ++trial) {
    const u32 step = trial % 16, first_lane = trial / 16 % 4 * 8;
    std::bitset<banks> used;
    for (u32 lane = first_lane; lane < first_lane + 8; ++lane) {
      const u64 offset =
          hash->address(load_words(samples.data(16).data()), lane, step) - shared_address(hash.get());
      ASSERT_LT(offset, sizeof(TableHash));
      for (u32 word = 0; word < 4; ++word) used.set((offset / bank_bytes + word) % banks);
    }
    ASSERT_TRUE(used.all());
  }
}

TEST(CtrRuns, SplitATaskOfAnySizeWithoutGapOrOverflow) {
  Samples samples(3);
  const Task task = samples.task(Mode::ctr, 16, 100 * gib + 7);
  // The pointers are only counted from.
  auto* const base = reinterpret_cast<u8*>(std::uintptr_t{1} << 40);
  u64 done = 0;
  for (const CtrRun& run : ctr_runs(task, base, base)) {
    EXPECT_EQ(run.span.input, base + done);
    EXPECT_LE(u64{run.first_counter} + run.span.blocks(), u64{1} << 32);
    EXPECT_GE(u64{run.groups()} * group_blocks, run.span.blocks());
    done += run.span.whole_blocks * block_bytes + run.span.tail_bytes;
  }
  EXPECT_EQ(done, task.input_bytes);
}

TEST(ChunkParts, CoverEveryGroupOnceAndInOrder) {
  for (u32 chunks = 0; chunks < 40; ++chunks) {
    u32 groups = 0;
    for (u32 number = 0; part_of_chunks(chunks, number).chunk < chunks; ++number) {
      const ChunkPart part = part_of_chunks(chunks, number);
      ASSERT_EQ(part.chunk * chunk_groups + part.first_group, groups);
      groups += part.groups;
    }
    EXPECT_EQ(groups, chunks * chunk_groups);
  }
}

TEST(KeyMaterial, RefusesAKeyOfAnotherSize) {
  for (const std::size_t size : {0U, 15U, 20U}) EXPECT_THROW(Keys{Key(size)}, Error);
}

}  // namespace
}  // namespace aes_cluster
