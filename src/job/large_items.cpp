#include "job/large_items.hpp"

namespace aes_cluster {

LargeItems::LargeItems(const Pass& pass, Stores stores, const std::vector<ItemUnits>& all)
    : pass_(pass), stores_(std::move(stores)) {
  if (all.empty() || std::cmp_greater_equal(pass.team.rank(), pass.workers.readers())) return;
  constexpr std::uint64_t cost_of_opening = 16;  // in chunks
  std::uint64_t total = cost_of_opening * (all.size() - 1);
  for (const ItemUnits& slice : all) total += slice.units.size();
  const Range share = share_of(total, narrow<unsigned>(pass.team.rank()), pass.workers.readers());
  std::uint64_t begin = 0;
  for (const ItemUnits& slice : all) {
    const Range own = overlap({begin, begin + slice.units.size()}, share);
    if (!own.empty())
      slices_.push_back({slice.index, slice.units.members({own.begin - begin, own.end - begin})});
    begin += slice.units.size() + cost_of_opening;
  }
}

std::shared_ptr<OpenItem> LargeItems::take(unsigned lane, Range& units) {
  std::shared_ptr<OpenItem> earlier;  // if it has failed, it closes its files after the lock is released
  const std::lock_guard lock(mutex_);
  while (true) {
    if (const auto next = latest_ ? latest_->next_units(lane) : std::nullopt) {
      units = *next;
      return latest_;
    }
    if (next_slice_ == slices_.size()) return nullptr;
    earlier = std::exchange(latest_, std::make_shared<OpenItem>(pass_, stores_, slices_[next_slice_++]));
  }
}

std::optional<Fragment> LargeItems::next(unsigned lane, Bytes buffer) {
  // The readers number their fragments in turn.
  const auto number = [this] {
    return fragments_++ * pass_.workers.readers() + narrow<unsigned>(pass_.team.rank());
  };
  Range units;
  while (std::shared_ptr<OpenItem> item = take(lane, units)) {
    std::optional<Fragment> fragment = item->read(units, buffer, number);
    if (!fragment) continue;
    const std::lock_guard lock(mutex_);
    in_flight_[fragment->task.fragment] = std::move(item);
    return fragment;
  }
  return std::nullopt;
}

void LargeItems::put(const Fragment& fragment, ConstBytes bytes, const RangeSet& damaged) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<OpenItem> item = std::move(in_flight_.extract(fragment.task.fragment).mapped());
  lock.unlock();
  item->put(fragment, bytes, damaged);
}

void LargeItems::sync() {
  if (latest_) latest_->sync();
}

void LargeItems::close() {
  if (latest_) std::exchange(latest_, nullptr)->close();
}

}  // namespace aes_cluster
