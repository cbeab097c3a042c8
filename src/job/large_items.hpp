#pragma once

#include "job/pass.hpp"
#include "pipeline/ends.hpp"

namespace aes_cluster {

class OpenItem;

// This rank's share of a pass's large items, as the two ends of the pipeline.
class LargeItems final : public Source, public Sink {
 public:
  LargeItems(const Pass& pass, std::vector<Share> shares) : pass_(pass), shares_(std::move(shares)) {}

  std::optional<LoadedFragment> next(const FragmentRequest& request) override;
  bool fail_if_changed(const LoadedFragment& loaded) override;
  void put(const LoadedFragment& loaded, ConstBytes bytes, const RangeSet& damaged) override;

  // These are called between runs of the pipeline, for the item that is still open.
  void sync();
  void close();

  [[nodiscard]] const std::vector<Share>& shares() const { return shares_; }

 private:
  // Finds the next units without touching a file, since all the lanes wait for this.
  std::shared_ptr<OpenItem> take(const FragmentRequest& request, Range& units);
  // The item of a fragment that is no longer in flight.
  std::shared_ptr<OpenItem> land(const LoadedFragment& loaded);

  const Pass& pass_;
  std::vector<Share> shares_;
  std::atomic<std::uint64_t> fragments_ = 0;

  std::mutex mutex_;
  std::size_t next_share_ = 0;
  std::shared_ptr<OpenItem> latest_;
  std::map<std::uint64_t, std::shared_ptr<OpenItem>> in_flight_;  // by the fragment's number
};

}  // namespace aes_cluster
