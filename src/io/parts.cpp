#include "io/parts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace aes_cluster {
namespace {

constexpr std::size_t most_descriptors = 96;

class PartsStore final : public Store {
 public:
  PartsStore(Path folder, Path name, PartEnds ends, PartsAccess access, StoreMaker maker)
      : folder_(std::move(folder)),
        name_(std::move(name)),
        ends_(std::move(ends)),
        access_(access),
        maker_(std::move(maker)) {}

  void read(std::uint64_t offset, Bytes bytes) override {
    for_each_piece(offset, bytes, [&](std::size_t index, std::uint64_t at, Bytes piece) {
      if (!access_.gaps_are_zeros) return part(index)->read(at, piece);
      if (const auto size = size_on_disk(index)) return read_or_zeros(*part(index), *size, at, piece);
      std::ranges::fill(piece, 0);
    });
  }

  void write(std::uint64_t offset, ConstBytes bytes) override {
    for_each_piece(offset, bytes, [&](std::size_t index, std::uint64_t at, ConstBytes piece) {
      part(index)->write(at, piece);
    });
  }

  // A part lends nothing beyond its own end.
  [[nodiscard]] std::unique_ptr<Loan> lend(Range range, const Pinner& pinner) override {
    const std::size_t index = index_at(range.begin);
    if (!has_part(index) || range.end > ends_[index]) return nullptr;
    const std::uint64_t start = part_start(ends_, index);
    const std::shared_ptr<Store> store = part(index);
    std::unique_ptr<Loan> loan = store->lend({range.begin - start, range.end - start}, pinner);
    if (loan) loan->lender = store;
    return loan;
  }

  [[nodiscard]] std::optional<std::size_t> direct_buffer_offset(std::uint64_t offset) override {
    const std::size_t index = index_at(offset);
    if (!has_part(index)) return std::nullopt;
    return part(index)->direct_buffer_offset(offset - part_start(ends_, index));
  }

  void sync() override {
    for (const auto& [index, store] : open_) store->sync();
  }

  void close() override {
    for (const auto& [index, store] : std::exchange(open_, {})) store->close();
  }

 private:
  [[nodiscard]] std::size_t index_at(std::uint64_t offset) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(ends_, offset) - ends_.begin());
  }

  // False for a part that is missing and reads as zeros. One that is open already needs no look at the
  // folder.
  [[nodiscard]] bool has_part(std::size_t index) {
    if (index == ends_.size()) return false;
    if (!access_.gaps_are_zeros || (access_.flags & O_CREAT) != 0) return true;
    if (const std::lock_guard lock(mutex_); open_.contains(index)) return true;
    return size_on_disk(index).has_value();
  }

  // Nothing if the part is missing.
  [[nodiscard]] std::optional<std::uint64_t> size_on_disk(std::size_t index) const {
    const auto status = status_of(folder_ / part_name(index));
    return status && S_ISREG(status->st_mode) ? std::optional(size_of(*status)) : std::nullopt;
  }

  template <class Span, class Action>
  void for_each_piece(std::uint64_t offset, Span bytes, const Action& action) {
    while (!bytes.empty()) {
      const std::size_t index = index_at(offset);
      const Span piece = bytes.first(std::min(bytes.size(), ends_.at(index) - offset));
      action(index, offset - part_start(ends_, index), piece);
      offset += piece.size();
      bytes = bytes.subspan(piece.size());
    }
  }

  std::shared_ptr<Store> part(std::size_t index) {
    std::unique_lock lock(mutex_);
    if (const auto found = open_.find(index); found != open_.end()) return found->second;
    const std::vector<std::shared_ptr<Store>> evicted = make_room();
    std::shared_ptr<Store> store =
        maker_(File::open(folder_ / part_name(index), access_.flags, name_ / part_name(index)));
    open_[index] = store;
    // A store for direct I/O opens its file twice.
    if (store->direct_buffer_offset(0)) most_open_ = most_descriptors / 2;
    lock.unlock();
    for (const std::shared_ptr<Store>& idle : evicted) {
      if (access_.durable) idle->sync();
      idle->close();
    }
    return store;
  }

  // Takes out parts that no thread is using, until there is room for one more.
  std::vector<std::shared_ptr<Store>> make_room() {
    std::vector<std::shared_ptr<Store>> evicted;
    for (auto entry = open_.begin(); entry != open_.end() && open_.size() >= most_open_;) {
      const auto candidate = entry++;
      if (candidate->second.use_count() == 1) evicted.push_back(std::move(open_.extract(candidate).mapped()));
    }
    return evicted;
  }

  Path folder_;
  Path name_;
  PartEnds ends_;
  PartsAccess access_;
  StoreMaker maker_;
  std::mutex mutex_;
  std::size_t most_open_ = most_descriptors;
  std::map<std::size_t, std::shared_ptr<Store>> open_;
};

}  // namespace

std::string part_name(std::uint64_t index) { return fmt::format("{:06}", index); }

std::optional<std::uint64_t> part_index(std::string_view name) {
  if (name.size() != 6 || name.find_first_not_of("0123456789") != std::string_view::npos) return std::nullopt;
  return std::stoul(std::string(name));
}

std::unique_ptr<Store> make_parts_store(Path folder, Path name, PartEnds ends, PartsAccess access,
                                        StoreMaker maker) {
  return std::make_unique<PartsStore>(std::move(folder), std::move(name), std::move(ends), access,
                                      std::move(maker));
}

}  // namespace aes_cluster
