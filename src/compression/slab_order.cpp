#include "compression/slab_order.hpp"

#include <future>

namespace aes_cluster {

Range SlabOrder::take_up_to(std::uint64_t most, std::uint64_t end) {
  if (is_given_up_ || next_ >= end) return {};
  const Range taken{next_, next_ + std::min(most, end - next_)};
  next_ = taken.end;
  return taken;
}

Range SlabOrder::take(std::uint64_t most) {
  const std::lock_guard lock(mutex_);
  return take_up_to(most, next_ == full_slabs_ ? full_slabs_ + 1 : full_slabs_);
}

Range SlabOrder::take_full(std::uint64_t most) {
  const std::lock_guard lock(mutex_);
  return take_up_to(most, full_slabs_);
}

void SlabOrder::offer(std::vector<Slab> slabs, Answer answer) {
  std::vector<std::pair<Answer, std::optional<std::uint64_t>>> answers;  // given after the lock is released
  {
    const std::lock_guard lock(mutex_);
    const std::uint64_t first = slabs.at(0).number;
    if (is_given_up_) {
      answers.emplace_back(std::move(answer), std::nullopt);
    } else if (first < index_.slabs() ||
               !offers_.emplace(first, Offer{std::move(slabs), std::move(answer)}).second) {
      throw std::logic_error("a slab was compressed twice");
    }
    while (auto next = offers_.extract(index_.slabs())) {
      answers.emplace_back(std::move(next.mapped().answer), index_.next_chunk());
      for (Slab& slab : next.mapped().slabs) {
        slab.first_chunk = index_.next_chunk();
        index_.add(slab);
      }
    }
  }
  for (const auto& [call, first_chunk] : answers) call(first_chunk);
}

std::optional<std::uint64_t> SlabOrder::place(const std::vector<Slab>& slabs) {
  const auto promise = std::make_shared<std::promise<std::optional<std::uint64_t>>>();
  auto answer = promise->get_future();
  offer(slabs, [promise](std::optional<std::uint64_t> first_chunk) { promise->set_value(first_chunk); });
  while (answer.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready) {
    if (!is_halted_()) continue;
    give_up();
    return std::nullopt;
  }
  return answer.get();
}

void SlabOrder::give_up() {
  std::unique_lock lock(mutex_);
  is_given_up_ = true;
  const std::map<std::uint64_t, Offer> waiting = std::exchange(offers_, {});
  lock.unlock();
  for (const auto& [first, offer] : waiting) offer.answer(std::nullopt);
}

bool SlabOrder::is_over() const {
  const std::lock_guard lock(mutex_);
  return is_given_up_ || index_.is_complete();
}

}  // namespace aes_cluster
