#include "io/mapped_store.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>

#include "support.hpp"

namespace aes_cluster {
namespace {

// Bytes whose first reader, the store's copy, empties the file that it is copying them to. The copy's pages
// are populated by then, so it meets a real SIGBUS.
class TruncatingBytes {
 public:
  TruncatingBytes(const Buffer& bytes, const File& victim) {
    void* const address = mmap(nullptr, bytes.size(), PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pages_ = Bytes(static_cast<std::uint8_t*>(address), bytes.size());
    victim_ = victim.descriptor();
    std::ranges::copy(bytes, pages_.begin());
    struct sigaction action {};
    action.sa_handler = on_first_read;
    EXPECT_EQ(sigaction(SIGSEGV, &action, &earlier_), 0);
    EXPECT_EQ(mprotect(address, bytes.size(), PROT_NONE), 0);
  }
  TruncatingBytes(const TruncatingBytes&) = delete;
  TruncatingBytes& operator=(const TruncatingBytes&) = delete;
  ~TruncatingBytes() {
    sigaction(SIGSEGV, &earlier_, nullptr);
    munmap(pages_.data(), pages_.size());
  }

  [[nodiscard]] ConstBytes bytes() const { return pages_; }

 private:
  static void on_first_read(int /*signal*/) {
    if (ftruncate(victim_, 0) != 0 || mprotect(pages_.data(), pages_.size(), PROT_READ) != 0) std::abort();
  }

  static inline Bytes pages_;
  static inline int victim_ = -1;
  struct sigaction earlier_ {};
};

std::unique_ptr<PosixStore> mapped_store_of(std::uint64_t size) {
  File file(memfd_create("store", MFD_CLOEXEC), "store");
  file.resize(size);
  return make_mapped_store(std::move(file), false);
}

bool linux_makes_huge_pages() {
  constexpr int collapse = 25;  // MADV_COLLAPSE
  const File file(memfd_create("trial", MFD_CLOEXEC), "trial");
  file.write_at(0, Buffer(2 * mib));
  void* const room = mmap(nullptr, 4 * mib, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  void* page = room;
  std::size_t size = 4 * mib;
  std::align(2 * mib, 2 * mib, page, size);
  const bool made = mmap(page, 2 * mib, PROT_WRITE, MAP_SHARED | MAP_FIXED, file.descriptor(), 0) == page &&
                    madvise(page, 2 * mib, collapse) == 0;
  munmap(room, 4 * mib);
  return made;
}

TEST(MappedStores, FallBackToPwriteAfterEachBusError) {
  for (const std::uint64_t seed : {1U, 2U}) {
    const auto store = mapped_store_of(2 * mib);
    const Buffer bytes = seeded_bytes(mib, seed);
    store->write(100, TruncatingBytes(bytes, store->file()).bytes());
    // Only pwrite can have made the emptied file this long.
    ASSERT_EQ(size_of(store->file().status()), 100 + mib);
    Buffer held(mib);
    store->read(100, held);
    EXPECT_TRUE(held == bytes);
  }
}

// The first byte of a huge page takes all of it, which shows in the file's space.
TEST(MappedStores, TakeHugePagesInMemoryButNonePastTheEnd) {
  const auto store = mapped_store_of(5 * mib);
  const Buffer bytes = seeded_bytes(100, 1);
  const auto space = [&] { return 512 * static_cast<std::uint64_t>(store->file().status().st_blocks); };
  store->write(4 * mib, bytes);
  EXPECT_LT(space(), mib);
  if (!linux_makes_huge_pages()) GTEST_SKIP() << "this kernel gives tmpfs no huge page on request";
  store->write(3 * mib, bytes);
  EXPECT_GT(space(), 2 * mib);
  EXPECT_LT(space(), 3 * mib);
  EXPECT_EQ(size_of(store->file().status()), 5 * mib);
}

TEST(MappedStores, KeepEarlierBytesAcrossHugePagesAndWindows) {
  const auto store = mapped_store_of(gib + 5 * mib);
  const Buffer bytes = seeded_bytes(8 * mib, 1);
  const std::uint64_t start = gib - 4 * mib + 56;
  store->file().write_at(start, ConstBytes(bytes).first(mib));
  store->write(start + mib, ConstBytes(bytes).subspan(mib));
  Buffer held(bytes.size());
  store->read(start, held);
  EXPECT_TRUE(held == bytes);
}

TEST(MappedStores, LeaveAnyOtherBusErrorToTheEarlierHandler) {
  const auto write_then_raise = [](void (*earlier)(int)) {
    ASSERT_NE(std::signal(SIGBUS, earlier), SIG_ERR);
    mapped_store_of(mib)->write(0, seeded_bytes(100, 1));
    static_cast<void>(std::raise(SIGBUS));
  };
  EXPECT_EXIT(write_then_raise(SIG_DFL), testing::KilledBySignal(SIGBUS), "");
  const auto exit_with_7 = [](int /*signal*/) { std::_Exit(7); };
  EXPECT_EXIT(write_then_raise(exit_with_7), testing::ExitedWithCode(7), "");
}

}  // namespace
}  // namespace aes_cluster
