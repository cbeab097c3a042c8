#include "io/lending_store.hpp"

#include <sys/mman.h>

#include <fstream>
#include <thread>

#include "core/host_buffer.hpp"
#include "support.hpp"

namespace aes_cluster {
namespace {

File file_of(const Buffer& bytes) {
  File file(memfd_create("store", MFD_CLOEXEC), "store");
  file.write_at(0, bytes);
  return file;
}

// What this process has mapped of files in memory.
std::uint64_t resident_bytes() {
  std::ifstream status("/proc/self/status");
  std::uint64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "RssShmem:") status >> kibibytes;
  }
  return kibibytes * kib;
}

class LendingStores : public testing::Test {
 protected:
  const Buffer bytes_ = seeded_bytes(9 * mib + 5, 1);
  const std::unique_ptr<PosixStore> store_ = make_lending_store(file_of(bytes_));
};

TEST_F(LendingStores, LendAnyRangeWithinTheFile) {
  for (const Range range : {Range{0, 1}, {56, 3 * mib}, {2 * mib, 4 * mib}, {8 * mib + 1, bytes_.size()}}) {
    const std::unique_ptr<Loan> loan = store_->lend(range, {});
    ASSERT_TRUE(loan);
    EXPECT_TRUE(text_of(loan->bytes()) == text_of(part_of(ConstBytes(bytes_), range)));
    EXPECT_TRUE(loan->intact());
  }
  EXPECT_FALSE(store_->lend({9 * mib, bytes_.size() + 1}, {}));
  EXPECT_FALSE(store_->lend({5, 5}, {}));
}

TEST_F(LendingStores, GiveBackThePagesOfLoansThatHaveEnded) {
  const std::uint64_t before = resident_bytes();
  std::unique_ptr<Loan> earlier;
  for (std::uint64_t at = 56; at < 8 * mib; at += 700 * kib) earlier = store_->lend({at, at + 700 * kib}, {});
  earlier.reset();
  EXPECT_LT(resident_bytes(), before + mib);
}

TEST_F(LendingStores, SurviveAFileThatShrinksAndSaySo) {
  const std::unique_ptr<Loan> loan = store_->lend({mib, 6 * mib}, {});
  store_->file().resize(100);
  EXPECT_EQ(std::ranges::count(loan->bytes(), 0), 5 * mib);
  EXPECT_FALSE(loan->intact());
  EXPECT_FALSE(store_->lend({7 * mib, 8 * mib}, {}));
}

TEST_F(LendingStores, NoticeACutWithinTheLastPage) {
  const std::unique_ptr<Loan> loan = store_->lend({0, mib}, {});
  store_->file().resize(mib - 1);
  EXPECT_EQ(loan->bytes().back(), 0);
  EXPECT_FALSE(loan->intact());
}

TEST_F(LendingStores, LendNothingThatHasGoneAlready) {
  store_->file().resize(mib);
  EXPECT_FALSE(store_->lend({0, 2 * mib}, {}));
}

TEST_F(LendingStores, PinNeighboursUnderAddressesOfTheirOwn) {
  RangeSet pinned;
  std::uint64_t total = 0;
  const auto held = std::make_shared<int>();
  const Pinner pinner = [&](ConstBytes pages) {
    const auto address = reinterpret_cast<std::uintptr_t>(pages.data());
    EXPECT_EQ(address % page_bytes() + pages.size() % page_bytes(), 0U);
    pinned.add({address, address + pages.size()});
    total += pages.size();
    return held;
  };
  {
    const std::unique_ptr<Loan> first = store_->lend({56, 5000}, pinner),
                                second = store_->lend({5000, 9000}, pinner);
    EXPECT_EQ(held.use_count(), 3);
    EXPECT_EQ(pinned.size(), total);
  }
  EXPECT_EQ(held.use_count(), 1);
  EXPECT_FALSE(store_->lend({0, 100}, [](ConstBytes /*pages*/) { return nullptr; }));
}

TEST_F(LendingStores, LeaveTheHolesOfAFileInMemoryAlone) {
  File sparse = file_of(Buffer(100));
  sparse.resize(gib);
  EXPECT_FALSE(make_lending_store(std::move(sparse))->lend({0, mib}, {}));
}

// Another thread flips one byte of the ciphertext back and forth. A chunk may fail, but must never pass with
// that byte decrypted wrongly.
TEST(ChangingLoans, AreDecryptedAsTheyWereAuthenticated) {
  const Buffer plain = seeded_bytes(chunk_bytes - 1, 2);
  Task task{cipher_of(Mode::seal, Buffer(32, 1), Buffer(12, 2)), 0, plain.size(), true};
  const auto store = make_lending_store(file_of(transformed(task, plain)));
  task.input_bytes = task.output_bytes();
  task.cipher.mode = Mode::open;
  const std::unique_ptr<Loan> loan = store->lend({0, task.input_bytes}, {});
  const std::uint8_t right = loan->bytes()[9000];
  const std::jthread flipper([&](const std::stop_token& stop) {
    for (std::uint8_t flip = 0; !stop.stop_requested(); flip ^= 1)
      store->file().write_at(9000, Buffer{static_cast<std::uint8_t>(right ^ flip)});
  });
  const std::unique_ptr<Engine> engine = make_cpu_engine();
  Buffer output(plain.size());
  for (int i = 0; i < 30'000; ++i) {
    const bool passed =
        engine->submit({.task = task, .input = {loan->bytes()}, .output = {output}, .input_may_change = true})
            ->collect()
            .empty();
    ASSERT_EQ(output[9000], passed ? plain[9000] : 0);
  }
}

}  // namespace
}  // namespace aes_cluster
