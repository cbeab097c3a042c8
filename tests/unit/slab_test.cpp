// The layout of a compressed stream: its slabs, its frames and its seek table.

#include <zstd.h>

#include <future>

#include "compression/slab_order.hpp"
#include "format/format.hpp"
#include "job/shares.hpp"
#include "streams.hpp"

namespace aes_cluster {
namespace {

// Its two frames and its shortest head take this many bytes.
Slab full_slab(std::uint64_t number, std::uint64_t bytes) {
  return {number,
          slab_bytes,
          largest_frame_bytes,
          {100, narrow<std::uint32_t>(bytes - shortest_head_bytes(2) - 100)}};
}
Slab last_slab(std::uint64_t number) { return {number, 1000, largest_frame_bytes, {77}}; }

std::string expanded_by_libzstd(std::string_view frames, std::size_t most_bytes) {
  std::string data(most_bytes, '\0');
  const std::size_t size = ZSTD_decompress(data.data(), data.size(), frames.data(), frames.size());
  return ZSTD_isError(size) != 0 ? ZSTD_getErrorName(size) : data.substr(0, size);
}

// Slabs with frames of several sizes, among them some with no padding and some with a longer head.
std::vector<Slab> varied_slabs(std::uint64_t count) {
  std::vector<Slab> slabs;
  for (std::uint64_t i = 0, chunk = 0; i < count; chunk += slabs.back().chunks(), ++i) {
    slabs.push_back(i + 1 == count ? last_slab(i)
                    : i % 3 == 2
                        ? Slab{i, slab_bytes, smallest_frame_bytes, std::vector<std::uint32_t>(128, 900)}
                        : full_slab(i, (i + 1) * chunk_bytes - i % 10));
    slabs.back().first_chunk = chunk;
  }
  return slabs;
}

FrameIndex index_of(const std::vector<Slab>& slabs) {
  FrameIndex index;
  for (const Slab& slab : slabs) index.add(slab);
  return index;
}

void expect_slabs(const FrameIndex& index, const std::vector<Slab>& slabs) {
  ASSERT_EQ(index.slabs(), slabs.size());
  for (const Slab& slab : slabs) {
    const Slab found = index.slab(slab.number);
    EXPECT_EQ(Slab::fields(found), Slab::fields(slab));
  }
}

std::optional<FrameIndex> parsed_table(std::string_view seek_table, std::uint64_t at,
                                       std::size_t step = mib) {
  SeekTableParser parser({at, at + seek_table.size()});
  for (std::size_t i = 0; i < seek_table.size(); i += step) {
    if (!parser.add(bytes_of(seek_table.substr(i, step)))) return std::nullopt;
  }
  return parser.finish();
}

TEST(Slabs, FillWholeChunksOfWhichEachHoldsSomeOfAFrame) {
  for (std::uint64_t room = 0; room <= 17; ++room) {
    SCOPED_TRACE(room);
    const Slab slab = full_slab(0, 2 * chunk_bytes - room);
    const bool has_no_room_for_padding = room >= 1 && room <= 7;
    ASSERT_TRUE(slab.is_valid());
    EXPECT_EQ(slab.size(), (has_no_room_for_padding ? 3 : 2) * chunk_bytes);
    EXPECT_EQ(slab.head(1).size(), has_no_room_for_padding ? 48U : 40U);
    EXPECT_EQ(slab.frames_end() + slab.padding().size(), slab.size());
    EXPECT_LT(slab.padding().size(), chunk_bytes);
    EXPECT_EQ(expanded_by_libzstd(slab.head(1) + slab.padding(), 0), "");
    EXPECT_EQ(parse_slab_head(bytes_of(slab.head(1))).value().slab.frame_sizes, slab.frame_sizes);
  }
}

TEST(Slabs, ThatEndAStreamHaveNoPadding) {
  const Slab slab{3, 1000, largest_frame_bytes, {500}};
  EXPECT_EQ(slab.size(), 536U);
  EXPECT_EQ(slab.padding(), "");
  EXPECT_EQ(Slab{.number = 3}.size(), 32U);
}

TEST(Slabs, OfTheLargestFramesStayWithinTheirBounds) {
  for (std::uint64_t bytes = smallest_frame_bytes; bytes <= largest_frame_bytes; bytes *= 2) {
    Slab slab{0, slab_bytes, bytes,
              std::vector(slab_bytes / bytes, narrow<std::uint32_t>(most_frame_size(bytes)))};
    EXPECT_TRUE(slab.is_valid());
    EXPECT_LE(slab.chunks(), most_chunks_in_a_slab);
    EXPECT_LE(index_of({slab}).stream_bytes() + 32 + 8 * (slab.frames() + 6), most_stream_bytes(slab_bytes));
    ++slab.frame_sizes.back();
    EXPECT_FALSE(slab.is_valid());
  }
}

TEST(Slabs, ThatNoWriterCouldMakeHaveNoHead) {
  const std::vector<std::uint32_t> many(128, 9);
  for (const Slab& slab : std::vector<Slab>{{0, slab_bytes, largest_frame_bytes, {9, 0}},
                                            {0, slab_bytes, slab_bytes, {9}},
                                            {0, slab_bytes, 3 * mib, {9, 9, 9}},
                                            {0, slab_bytes + 1, largest_frame_bytes, {9, 9, 9}},
                                            {0, slab_bytes, 32 * kib, std::vector<std::uint32_t>(256, 9)},
                                            {512 * gib / slab_bytes, slab_bytes, smallest_frame_bytes, many},
                                            {0, 100, smallest_frame_bytes, {9}},
                                            {most_slabs, 0}})
    EXPECT_FALSE(parse_slab_head(bytes_of(slab.head(1)))) << testing::PrintToString(Slab::fields(slab));
  const std::string head = full_slab(5, 1000).head(1);
  for (std::size_t size = 0; size < head.size(); ++size)
    EXPECT_FALSE(parse_slab_head(bytes_of(head).first(size))) << size;
}

TEST(Slabs, AreCompressedWithinOneBufferToWhatLibzstdReads) {
  const std::string noise(text_of(seeded_bytes(mib, 1)));
  std::string data;
  for (char each = 'a'; data.size() < slab_bytes; ++each) data += noise + std::string(mib, each);
  std::string buffer = std::string(SlabCompressor::lead_bytes, '\0') + data;
  const Slab slab = SlabCompressor(1).compress({.buffer = writable_bytes(buffer)}).slab;
  EXPECT_TRUE(expanded_by_libzstd(buffer.substr(0, slab.size()), slab_bytes) == data);
}

TEST(Slabs, AreStoredAsWhatLibzstdReads) {
  const std::string data(text_of(seeded_bytes(slab_bytes, 1)));
  const Slab slab = stored_slab(3);
  std::string bytes;
  put_stored_slab(slab, 9, bytes_of(data), [&](ConstBytes piece) { bytes += text_of(piece); });
  EXPECT_TRUE(slab.is_valid());
  EXPECT_EQ(bytes.size(), slab.size());
  EXPECT_TRUE(expanded_by_libzstd(bytes, slab_bytes) == data);
}

// The two frames are stored by hand, and taken over, so that they leave exactly this much room.
TEST(Slabs, ThatNeedALongerHeadHaveTheirFramesMoved) {
  const std::string zeros(largest_frame_bytes, '\0');
  const std::string data = zeros + zeros;
  const std::string first = frame_of(zeros);
  for (const std::uint64_t room : {1U, 7U}) {
    // A frame with a raw block of zeros, and then blocks that repeat a zero.
    std::string second = std::string("\x28\xb5\x2f\xfd\xa0\0\0\x40\0", 9);
    const std::uint64_t raw = chunk_bytes - room - 40 - first.size() - second.size() - 3 - 32 * 4;
    append_little_endian(second, raw << 3, 3);
    second.append(raw, '\0');
    for (std::uint64_t i = 0; i < 32; ++i)
      append_little_endian(second, i == 31 ? (128 * kib - raw) << 3 | 3 : 128 * kib << 3 | 2, 4);
    HandmadeStream earlier;
    earlier.add_slab(slab_bytes, {first, second});
    const Stream stream{earlier.slabs.size(), true, [&](Range chunks, Bytes bytes, Trace* /*trace*/) {
                          std::copy_n(&earlier.slabs[chunks.begin * chunk_bytes], bytes.size(),
                                      bytes.begin());
                          return RangeSet();
                        }};
    const EarlierSlab old{stream, earlier.index.slab(0)};
    std::string buffer = std::string(SlabCompressor::lead_bytes, 'x') + data;
    const Slab slab = SlabCompressor(1).compress({.buffer = writable_bytes(buffer), .earlier = &old}).slab;
    EXPECT_EQ(slab.head_bytes(), 48U);
    EXPECT_TRUE(expanded_by_libzstd(buffer.substr(0, slab.size()), slab_bytes) == data);
  }
}

TEST(StoredFrames, AreReadByLibzstd) {
  const std::string all(text_of(seeded_bytes(256 * kib + 1, 2)));
  for (const std::uint64_t size : {0 * kib, kib, 128 * kib - 1, 128 * kib, 128 * kib + 1, 256 * kib + 1}) {
    const std::string data = all.substr(0, size);
    std::string frame;
    store_frame(bytes_of(data), [&](ConstBytes piece) { frame += text_of(piece); });
    EXPECT_EQ(frame.size(), stored_frame_size(size));
    EXPECT_TRUE(expanded_by_libzstd(frame, size) == data) << size;
    EXPECT_EQ(ZSTD_getFrameContentSize(frame.data(), frame.size()), size);
  }
}

TEST(ExpandedFrames, MustBeOneFrameThatFillsItsRoom) {
  const std::string frame = frame_of("0123456789");
  const auto expands = [](const std::string& bytes, std::size_t size) {
    Buffer data(size);
    return expand_frame(bytes_of(bytes), data);
  };
  EXPECT_TRUE(expands(frame, 10));
  EXPECT_FALSE(expands(frame, 9));
  EXPECT_FALSE(expands(frame, 11));
  EXPECT_FALSE(expands(frame + frame, 20));
  EXPECT_FALSE(expands(frame + "x", 10));
  EXPECT_FALSE(expands(frame.substr(0, frame.size() - 1), 10));
  EXPECT_FALSE(expands(full_slab(0, 1000).padding(), 0));
}

TEST(FrameIndexes, GiveBackEverySlab) {
  const std::vector<Slab> slabs = varied_slabs(50);
  const FrameIndex index = index_of(slabs);
  expect_slabs(index, slabs);
  EXPECT_TRUE(index.is_complete());
  EXPECT_FALSE(index_of({slabs[0]}).is_complete());
  EXPECT_EQ(index.data_bytes(), 49 * slab_bytes + 1000);
  EXPECT_THROW(static_cast<void>(index.slab(50)), std::out_of_range);
}

TEST(FrameIndexes, PlaceARangeOfTheDataAtItsFrames) {
  const FrameIndex index = index_of(varied_slabs(3));
  EXPECT_EQ(index.stream_bytes_of({5, largest_frame_bytes}), (Range{40, 140}));
  EXPECT_EQ(index.stream_bytes_of({largest_frame_bytes, slab_bytes + 1}), (Range{140, chunk_bytes + 148}));
  EXPECT_TRUE(index.stream_bytes_of({index.data_bytes(), unbounded}).empty());
}

TEST(FrameIndexes, CountSlabsThatWerePassedOverAsLost) {
  const std::vector<Slab> slabs = varied_slabs(6);
  const FrameIndex index = index_of({slabs[0], slabs[4], slabs[5]});
  for (const Slab& slab : slabs) {
    EXPECT_EQ(index.slab(slab.number).is_lost(), slab.number >= 1 && slab.number <= 3);
    EXPECT_EQ(index.slab(slab.number).data(), slab.data());
  }
  EXPECT_EQ(index.slab(4).first_chunk, slabs[4].first_chunk);
  EXPECT_EQ(index.stream_bytes_of({slab_bytes, 4 * slab_bytes}),
            (Range{chunk_bytes, slabs[4].first_chunk * chunk_bytes}));
}

TEST(SeekTables, AreReadBackInPiecesOfAnySize) {
  for (const std::vector<Slab>& slabs : {varied_slabs(20), varied_slabs(1), std::vector{Slab()}}) {
    const FrameIndex index = index_of(slabs);
    const std::string seek_table = seek_table_of(index);
    EXPECT_EQ(seek_table_bytes(bytes_of(seek_table).last(seek_table_footer_bytes)), seek_table.size());
    for (const std::size_t step : {1U, 7U, 8U, 100'000U})
      expect_slabs(parsed_table(seek_table, index.stream_bytes(), step).value(), slabs);
  }
}

// Nothing else in the table repeats how much data the last frame has. The head of its slab does.
TEST(SeekTables, RefuseAChangeToAnyOtherByte) {
  const FrameIndex index = index_of({varied_slabs(3)[0], varied_slabs(3)[1], varied_slabs(3)[2]});
  const std::string seek_table = seek_table_of(index);
  const std::size_t footer = seek_table.size() - seek_table_footer_bytes;
  for (std::size_t at = 0; at < seek_table.size(); ++at) {
    if (at >= footer - 4 && at < footer) continue;
    std::string changed = seek_table;
    changed[at] ^= 1;
    EXPECT_FALSE(seek_table_bytes(bytes_of(changed).subspan(footer)) == seek_table.size() &&
                 parsed_table(changed, index.stream_bytes()))
        << at;
  }
}

TEST(SeekTables, MustFollowALastSlabAtOnce) {
  const FrameIndex index = index_of(varied_slabs(3));
  EXPECT_FALSE(parsed_table(seek_table_of(index), index.stream_bytes() + 1));
  EXPECT_FALSE(parsed_table(seek_table_of(index), index.stream_bytes() - 1));
  const FrameIndex unfinished = index_of({full_slab(0, 1000)});
  EXPECT_FALSE(parsed_table(seek_table_of(unfinished), unfinished.stream_bytes()));
  EXPECT_FALSE(parsed_table(seek_table_of({}), 0));
}

TEST(SlabFinders, PassOverAHeadThatIsForgedInStoredData) {
  constexpr StreamId id = 7;
  SlabFinder finder;
  const auto finds = [&](std::uint64_t chunk, std::uint64_t number, StreamId with) {
    return finder.slab_at(chunk, bytes_of(full_slab(number, 10 * chunk_bytes).head(with))).has_value();
  };
  ASSERT_TRUE(finds(0, 0, id));
  // The head of slab 1, in chunk 10, is damaged.
  EXPECT_FALSE(finds(11, 2, id + 1));
  // Nor does a true head serve where its slab cannot lie.
  EXPECT_FALSE(finds(12, 0, id));
  EXPECT_FALSE(finds(12, 1, id));
  EXPECT_FALSE(finds(12, 4, id));
  EXPECT_FALSE(finds(11 + most_chunks_in_a_slab, 2, id));
  EXPECT_TRUE(finds(20, 2, id));
  EXPECT_TRUE(finds(30, 3, id));
}

TEST(SlabOrders, GiveOutEachSlabOnceAndTheLastAlone) {
  SlabOrder order(5, [] { return false; });
  EXPECT_EQ(order.take(3), (Range{0, 3}));
  EXPECT_EQ(order.take(3), (Range{3, 5}));
  EXPECT_TRUE(order.take_full(3).empty());
  EXPECT_EQ(order.take(3), (Range{5, 6}));
  EXPECT_TRUE(order.take(3).empty());
  EXPECT_FALSE(order.is_over());
}

TEST(SlabOrders, PlaceSlabsAlikeInWhateverOrderTheyCome) {
  const std::vector<Slab> slabs = varied_slabs(4);
  std::array<std::size_t, 4> turns{0, 1, 2, 3};
  do {
    SlabOrder order(3, [] { return false; });
    std::array<std::optional<std::uint64_t>, 4> places;
    for (const std::size_t i : turns) {
      Slab unplaced = slabs[i];
      unplaced.first_chunk = 0;
      order.offer({unplaced}, [&places, i](std::optional<std::uint64_t> chunk) { places[i] = chunk; });
    }
    for (const Slab& slab : slabs) EXPECT_EQ(places[slab.number], slab.first_chunk);
    expect_slabs(order.index(), slabs);
    EXPECT_TRUE(order.is_over());
  } while (std::ranges::next_permutation(turns).found);
}

// It would be sealed under nonces that have been used.
TEST(SlabOrders, NeverPlaceASlabTwice) {
  SlabOrder order(5, [] { return false; });
  const auto ignore = [](std::optional<std::uint64_t> /*chunk*/) {};
  for (const std::uint64_t number : {0U, 2U}) {
    order.offer({full_slab(number, 1000)}, ignore);
    EXPECT_THROW(order.offer({full_slab(number, 1000)}, ignore), std::logic_error);
  }
}

TEST(SlabOrders, ReleaseAllThatWaitWhenTheJobHalts) {
  std::atomic<bool> is_halted = false;
  SlabOrder order(5, [&] { return is_halted.load(); });
  auto waiting = std::async(std::launch::async, [&] { return order.place({full_slab(1, 1000)}); });
  is_halted = true;
  EXPECT_EQ(waiting.get(), std::nullopt);
  EXPECT_EQ(order.place({full_slab(0, 1000)}), std::nullopt);
  EXPECT_TRUE(order.take(1).empty());
  EXPECT_TRUE(order.is_over());
}

// Here a page is 64 KiB, which is the largest that a file system has.
TEST(WholePages, LeaveOutTheRaggedEnds) {
  constexpr std::uint64_t page = 64 * kib;
  EXPECT_EQ(whole_pages_in({0, 2 * page}, unbounded), (Range{0, 2 * page}));
  EXPECT_EQ(whole_pages_in({1, 3 * page - 1}, unbounded), (Range{page, 2 * page}));
  EXPECT_TRUE(whole_pages_in({1, 2 * page - 1}, unbounded).empty());
  EXPECT_TRUE(whole_pages_in({5, 9}, unbounded).empty());

  // Each part counts its pages from its own start, and its last one is short.
  const std::uint64_t second = cobblestone_header_bytes + sealed_chunk_offset(10);
  EXPECT_EQ(whole_pages_in({2 * page + 1, second + page + 1}, 10), (Range{second, second + page}));
  EXPECT_EQ(whole_pages_in({page, second}, 10), (Range{page, second}));
  EXPECT_EQ(whole_pages_in({page, second - 1}, 10), (Range{page, 2 * page}));
}

}  // namespace
}  // namespace aes_cluster
