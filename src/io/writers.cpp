#include "io/writers.hpp"

#include <cstring>

#include "core/host_buffer.hpp"

namespace aes_cluster {
namespace {

// What comes from the page cache is best compared while it is in a core's cache. Direct I/O needs larger
// reads.
constexpr std::size_t cached_comparison_bytes = 256 * kib;
constexpr std::size_t direct_comparison_bytes = mib;

// A write that was cut off leaves zeros. Ciphertext has eight in a row once in 2^64 bytes, so a shorter
// run is taken for data, unless it may go on outside the piece.
std::size_t skip_blank(ConstBytes held, std::size_t at) {
  constexpr std::size_t shortest_blank = 8;
  if (held[at] != 0) return at;
  std::size_t begin = at;
  std::size_t end = at;
  while (begin > 0 && held[begin - 1] == 0) --begin;
  while (end < held.size() && held[end] == 0) ++end;
  return end - begin >= shortest_blank || begin == 0 || end == held.size() ? end : at;
}

std::optional<std::size_t> difference_in(ConstBytes held, ConstBytes expected, bool blanks_match) {
  if (std::memcmp(held.data(), expected.data(), held.size()) == 0) return std::nullopt;
  const auto is_blank = [&] {
    return held[0] == 0 && std::memcmp(held.data(), held.data() + 1, held.size() - 1) == 0;
  };
  if (blanks_match && is_blank()) return std::nullopt;
  for (std::size_t at = 0; at < held.size();) {
    const std::size_t next = held[at] == expected[at] ? at + 1 : blanks_match ? skip_blank(held, at) : at;
    if (next == at) return at;
    at = next;
  }
  return std::nullopt;
}

// If `blanks_match`, bytes that were never written do not count as different.
std::optional<std::uint64_t> first_difference(Store& store, std::uint64_t offset, ConstBytes expected,
                                              bool blanks_match) {
  thread_local const HostBuffer buffer = HostBuffer::pageable(direct_comparison_bytes + page_bytes());
  const std::optional<std::size_t> start = store.direct_buffer_offset(offset);
  const std::size_t step = start ? direct_comparison_bytes : cached_comparison_bytes;
  for (std::size_t done = 0; done < expected.size(); done += step) {
    const Bytes held = buffer.bytes().subspan(start.value_or(0), std::min(step, expected.size() - done));
    store.read(offset + done, held);
    if (const auto at = difference_in(held, expected.subspan(done), blanks_match)) return offset + done + *at;
  }
  return std::nullopt;
}

class StoreWriter final : public Writer {
 public:
  StoreWriter(std::unique_ptr<Store> store, const LockWatcher& lock, DifferenceError guard)
      : store_(std::move(store)), lock_(lock), guard_(std::move(guard)) {}

  void put(std::uint64_t offset, ConstBytes bytes) override {
    if (const auto at = guard_ ? first_difference(*store_, offset, bytes, true) : std::nullopt)
      throw guard_(*at);
    lock_.check();
    // Bytes that are there already are written too: after a failed sync, the cache can hold what the disk
    // does not.
    store_->write(offset, bytes);
  }
  [[nodiscard]] std::size_t buffer_offset(std::uint64_t offset) override {
    return store_->direct_buffer_offset(offset).value_or(0);
  }
  void sync() override { store_->sync(); }
  void close() override { store_->close(); }

 private:
  std::unique_ptr<Store> store_;
  const LockWatcher& lock_;
  DifferenceError guard_;
};

class ComparingWriter final : public Writer {
 public:
  ComparingWriter(std::unique_ptr<Store> store, std::uint64_t size, DifferenceError mismatch)
      : store_(std::move(store)), size_(size), mismatch_(std::move(mismatch)) {}

  void put(std::uint64_t offset, ConstBytes bytes) override {
    const Range shared = overlap({offset, offset + bytes.size()}, {0, size_});
    if (const auto at = first_difference(*store_, offset, bytes.first(shared.size()), false))
      throw mismatch_(*at);
    if (shared.size() < bytes.size()) throw mismatch_(size_);
  }
  [[nodiscard]] Phase phase() const override { return Phase::read; }

 private:
  std::unique_ptr<Store> store_;
  std::uint64_t size_;
  DifferenceError mismatch_;
};

class DigestingWriter final : public Writer {
 public:
  DigestingWriter(Sha256& digest, std::unique_ptr<Writer> next) : digest_(digest), next_(std::move(next)) {}

  void put(std::uint64_t offset, ConstBytes bytes) override {
    digest_.add(bytes);
    if (next_) next_->put(offset, bytes);
  }
  void close() override {
    if (next_) next_->close();
  }
  [[nodiscard]] bool is_doubtful() const override { return next_ && next_->is_doubtful(); }
  [[nodiscard]] Phase phase() const override { return next_ ? next_->phase() : Phase::read; }

 private:
  Sha256& digest_;
  std::unique_ptr<Writer> next_;
};

}  // namespace

Error difference_error(std::string_view input, std::string_view original, std::uint64_t at) {
  return {ErrorKind::differs, input, fmt::format("differs from {} at byte {}", original, at),
          "keep the original; check that these two belong together"};
}

Error read_back_error(std::string_view output) {
  return {ErrorKind::differs, output, "what was read back from the storage differs from what should be there",
          "keep the original, and have the storage and this node checked"};
}

std::unique_ptr<Writer> make_digesting_writer(Sha256& digest, std::unique_ptr<Writer> next) {
  return std::make_unique<DigestingWriter>(digest, std::move(next));
}

std::unique_ptr<Writer> make_store_writer(std::unique_ptr<Store> store, const LockWatcher& lock,
                                          DifferenceError guard) {
  return std::make_unique<StoreWriter>(std::move(store), lock, std::move(guard));
}

std::unique_ptr<Writer> make_comparing_writer(std::unique_ptr<Store> store, std::uint64_t size,
                                              DifferenceError mismatch) {
  return std::make_unique<ComparingWriter>(std::move(store), size, std::move(mismatch));
}

}  // namespace aes_cluster
