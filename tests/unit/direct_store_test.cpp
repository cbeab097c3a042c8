#include "io/direct_store.hpp"

#include <thread>

#include "core/host_buffer.hpp"
#include "support.hpp"

namespace aes_cluster {
namespace {

class DirectStores : public testing::Test {
 protected:
  [[nodiscard]] std::unique_ptr<PosixStore> open(int flags) const {
    return make_direct_store(File::open(file_.descriptor_path(), flags, "store"), true);
  }

  [[nodiscard]] Buffer held() const {
    Buffer bytes(size_of(file_.status()));
    file_.read_at(0, bytes);
    return bytes;
  }

  // Pieces that cover `size` bytes in a random order. They range from a few bytes to more than a mebibyte.
  std::vector<Range> random_pieces(std::uint64_t size) {
    constexpr std::array<std::uint64_t, 4> scales{20, 5000, 200'000, 1'500'000};
    std::vector<Range> pieces;
    for (std::uint64_t begin = 0; begin < size; begin = pieces.back().end) {
      std::uint64_t end = begin + 1 + random_() % scales.at(random_() % scales.size());
      if (random_() % 4 == 0) end = divide_up(end, 64 * kib) * 64 * kib;
      pieces.push_back({begin, std::min(end, size)});
    }
    std::ranges::shuffle(pieces, random_);
    return pieces;
  }

  // Memory for a piece: where the store likes it for an even `turn`, and elsewhere for an odd one.
  static Bytes place(Store& store, const HostBuffer& memory, Range piece, std::size_t turn) {
    return memory.bytes().subspan(store.direct_buffer_offset(piece.begin).value() + turn % 2, piece.size());
  }

  File file_ = File::open(std::filesystem::temp_directory_path(), O_TMPFILE | O_RDWR);
  const Buffer bytes_ = seeded_bytes(6 * mib + 4321, 1);
  std::mt19937_64 random_{2};
};

TEST_F(DirectStores, ReadAnyRangeAndTouchNoOtherMemory) {
  file_.write_at(0, bytes_);
  const auto store = open(O_RDONLY);
  const HostBuffer memory = HostBuffer::pageable(2 * mib);
  std::size_t turn = 0;
  for (int round = 0; round < 4; ++round) {
    for (const Range piece : random_pieces(bytes_.size())) {
      std::ranges::fill(memory.bytes(), 0);
      const Bytes target = place(*store, memory, piece, turn++);
      store->read(piece.begin, target);
      Buffer expected(memory.bytes().size());
      std::ranges::copy(part_of(ConstBytes(bytes_), piece),
                        expected.begin() + (target.data() - memory.bytes().data()));
      ASSERT_EQ(text_of(memory.bytes()).compare(text_of(expected)), 0) << piece.begin << " to " << piece.end;
    }
  }
}

TEST_F(DirectStores, TakeTheEndOfTheFileForAChange) {
  file_.write_at(0, ConstBytes(bytes_).first(10'000));
  const HostBuffer memory = HostBuffer::pageable(20'000);
  for (const std::size_t size : {10'001U, 16'384U, 20'000U})
    EXPECT_ERROR(open(O_RDONLY)->read(0, memory.bytes().first(size)), 4, "changed while it was being read");
}

// As several ranks do, each with several threads.
TEST_F(DirectStores, WriteAnyPiecesInAnyOrderSideBySide) {
  for (const std::uint64_t preset_size : {bytes_.size(), 0UL}) {
    file_.resize(0);
    file_.resize(preset_size);
    const std::array stores{open(O_WRONLY), open(O_WRONLY)};
    const std::vector<Range> pieces = random_pieces(bytes_.size());
    constexpr std::size_t threads = 4;
    const auto write_share = [&](std::size_t thread) {
      Store& store = *stores.at(thread == 0 ? 0 : 1);
      const HostBuffer memory = HostBuffer::pageable(2 * mib);
      for (std::size_t i = thread; i < pieces.size(); i += threads) {
        const Bytes source = place(store, memory, pieces[i], i / threads);
        std::ranges::copy(part_of(ConstBytes(bytes_), pieces[i]), source.begin());
        store.write(pieces[i].begin, source);
      }
    };
    std::vector<std::jthread> writers;
    for (std::size_t thread = 0; thread < threads; ++thread) writers.emplace_back(write_share, thread);
    writers.clear();
    for (const auto& store : stores) store->close();
    EXPECT_TRUE(held() == bytes_) << preset_size;
  }
}

TEST_F(DirectStores, StoreAtEachSyncWhatWasWrittenAndNothingElse) {
  Buffer expected = seeded_bytes(bytes_.size(), 3);
  file_.write_at(0, expected);
  const auto store = open(O_WRONLY);
  for (const Range piece : random_pieces(bytes_.size())) {
    const ConstBytes written = part_of(ConstBytes(bytes_), piece);
    store->write(piece.begin, written);
    std::ranges::copy(written, part_of(Bytes(expected), piece).begin());
    if (random_() % 3 != 0) continue;
    store->sync();
    ASSERT_TRUE(held() == expected) << piece.begin << " to " << piece.end;
  }
  store->close();
  EXPECT_TRUE(held() == bytes_);
}

}  // namespace
}  // namespace aes_cluster
