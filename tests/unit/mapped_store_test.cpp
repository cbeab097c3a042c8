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

TEST(MappedStores, FallBackToPwriteAfterEachBusError) {
  const auto store = mapped_store_of(2 * mib);
  for (const std::uint64_t seed : {1U, 2U}) {
    store->file().resize(2 * mib);
    const Buffer bytes = seeded_bytes(mib, seed);
    store->write(100, TruncatingBytes(bytes, store->file()).bytes());
    // Only pwrite can have made the emptied file this long.
    ASSERT_EQ(size_of(store->file().status()), 100 + mib);
    Buffer held(mib);
    store->read(100, held);
    EXPECT_TRUE(held == bytes);
  }
}

TEST(MappedStores, LetAnyOtherBusErrorEndTheProcess) {
  const auto write_then_raise = [] {
    mapped_store_of(mib)->write(0, seeded_bytes(100, 1));
    static_cast<void>(std::raise(SIGBUS));
  };
  EXPECT_EXIT(write_then_raise(), testing::KilledBySignal(SIGBUS), "");
}

}  // namespace
}  // namespace aes_cluster
