#include "job/compression_pass.hpp"

#include <algorithm>

#include "core/openssl.hpp"
#include "job/compressed_item.hpp"
#include "job/slab_service.hpp"

namespace aes_cluster {
namespace {

struct Division {
  std::vector<std::uint64_t> own;
  std::vector<std::uint64_t> shared;
  CompressionLanes::Workload workload;
};

// Every rank comes to the same division. The largest items go first, each to the rank that has least so far.
Division divide(const Pass& pass, const std::vector<std::uint64_t>& items) {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> by_size;
  std::uint64_t total = 0;
  for (const std::uint64_t index : items)
    total += by_size.emplace_back(pass.expected_bytes(index), index).first;
  std::ranges::stable_sort(by_size, std::greater(), [](const auto& item) { return item.first; });

  Division division;
  std::vector<std::uint64_t> loads(pass.workers.readers());
  for (const auto& [bytes, index] : by_size) {
    if (loads.size() > 1 && bytes >= 2 * slab_bytes && bytes > total / loads.size() / 2) {
      division.shared.push_back(index);
      division.workload.bytes += bytes / loads.size();
      continue;
    }
    const auto least = std::ranges::min_element(loads);
    *least += bytes;
    if (least - loads.begin() != pass.team.rank()) continue;
    division.own.push_back(index);
    division.workload.bytes += bytes;
  }
  division.workload.largest_bytes = by_size.front().first;
  division.workload.resumes = !pass.work.leftovers.empty();
  return division;
}

// The items that one rank does alone. Its lanes go on to the next while the last slabs of one are being
// written.
class OwnItems {
 public:
  OwnItems(const Pass& pass, CompressionLanes& lanes, std::vector<std::uint64_t> items)
      : pass_(pass), lanes_(lanes), items_(std::move(items)) {}

  bool run(std::uint64_t until_ns) {
    if (!is_done()) lanes_.run(std::bind_front(&OwnItems::step, this), until_ns);
    return is_done();
  }

  void sync() const {
    if (current_) current_->item.sync();
  }

 private:
  struct Open {
    Open(const Pass& pass, CompressionLanes& lanes, std::uint64_t number)
        : index(number), item(pass, lanes, number, random_number()) {}
    std::uint64_t index;
    CompressedItem item;
    std::once_flag has_looked_for_leftover;
    unsigned lanes_at_work = 0;
  };

  [[nodiscard]] bool is_done() const { return !current_ && next_ == items_.size(); }

  bool step(CompressionLane& lane) {
    std::unique_lock lock(mutex_);
    if (is_done()) return false;
    if (!current_) current_ = std::make_shared<Open>(pass_, lanes_, items_[next_++]);
    const std::shared_ptr<Open> open = current_;
    ++open->lanes_at_work;
    lock.unlock();

    if (pass_.work.leftovers.contains(open->index)) {
      std::call_once(open->has_looked_for_leftover,
                     [&] { open->item.take_over([&] { return find_earlier_frames(pass_, open->index); }); });
    }
    const bool has_more = open->item.compress_next(lane);

    lock.lock();
    if (current_ == open && (!has_more || open->item.order().is_over())) current_.reset();
    if (--open->lanes_at_work != 0 || current_ == open) return true;
    lock.unlock();
    open->item.close();
    const Timed timed(pass_.team.trace(), Phase::sync);
    open->item.conclude();
    return true;
  }

  const Pass& pass_;
  CompressionLanes& lanes_;
  std::vector<std::uint64_t> items_;
  std::mutex mutex_;
  std::size_t next_ = 0;
  std::shared_ptr<Open> current_;  // the one that has slabs left to take
};

// Only rank 0 need have the user's key, and one walk through the slabs serves all.
void share_leftover(const Pass& pass, CompressedItem& item, std::uint64_t index) {
  EarlierFrames frames;
  pass.team.lead([&] { pass.attempt(index, [&] { frames = find_earlier_frames(pass, index); }); });
  pass.team.communicator().broadcast(object_bytes(frames.ciphers));
  pass.team.share(frames.salts, frames.index);
  pass.team.together([&] { item.take_over([&] { return std::move(frames); }); });
}

void compress_together(const Pass& pass, CompressionLanes& lanes, std::uint64_t index,
                       const PassSteps& steps) {
  Team& team = pass.team;
  StreamId id = random_number();
  team.share(id);
  RemoteSequencer remote(team);
  const Leader leader{remote, std::bind_front(&RemoteSequencer::write, &remote)};
  CompressedItem item(pass, lanes, index, id, team.leads() ? std::nullopt : std::optional(leader));
  if (pass.work.leftovers.contains(index)) share_leftover(pass, item, index);

  const Round round = [&](std::uint64_t until_ns) {
    const auto work = [&] { lanes.run(std::bind_front(&CompressedItem::compress_next, &item), until_ns); };
    if (!team.leads()) {
      remote.attend(work);
      return true;
    }
    if (pass.work.items[index].skipped()) item.order().give_up();
    serve_slabs(team, item.order(), std::bind_front(&CompressedItem::write, &item), work);
    return item.order().is_over();
  };
  steps.run_in_rounds(round, [&] { item.sync(); });

  const auto is_alive = [&] { return !pass.work.items[index].skipped(); };
  steps.run_and_share([&] { item.close(); });
  steps.run_and_share([&] {
    if (is_alive()) item.conclude();
  });
  steps.run_and_share([&] {
    if (is_alive()) item.check_seams();
  });
}

}  // namespace

void compress_items(const Pass& pass, CompressionLanes& lanes, const std::vector<std::uint64_t>& items,
                    const PassSteps& steps) {
  Division division = divide(pass, items);
  lanes.plan(division.workload);
  OwnItems own(pass, lanes, std::move(division.own));
  steps.run_in_rounds([&](std::uint64_t until_ns) { return own.run(until_ns); }, [&] { own.sync(); });
  for (const std::uint64_t index : division.shared) compress_together(pass, lanes, index, steps);
  pass.team.together([&] { lanes.rest(); });
}

}  // namespace aes_cluster
