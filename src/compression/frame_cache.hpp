#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "core/range.hpp"

namespace aes_cluster {

// Keeps the last few frames of compressed messages that were wanted only in part. Thread-safe.
class FrameCache {
 public:
  enum class Keeps : std::uint8_t {
    // The small files of a pack share frames, and each thread of a job goes through neighbouring files.
    one_for_each_thread,
    // In place, any thread may serve the next read of any reader.
    the_latest,
  };

  struct Frame {
    Frame(std::uint64_t of_message, Range of_data) : message(of_message), data(of_data) {}
    std::uint64_t message;
    Range data;
    std::mutex mutex;
    std::vector<std::uint8_t> bytes;
    std::optional<RangeSet> lost;  // nothing until it has been expanded
  };

  explicit FrameCache(Keeps keeps) : keeps_(keeps) {}

  // A number by which one message's frames are told from another's.
  std::uint64_t add_message();
  // The frame that holds exactly this data. It is the caller who expands it, if that has not been done.
  std::shared_ptr<Frame> take(std::uint64_t message, Range data);

 private:
  struct Use {
    std::thread::id thread;
    std::shared_ptr<Frame> frame;
  };

  Keeps keeps_;
  std::mutex mutex_;
  std::uint64_t messages_ = 0;
  std::list<Use> uses_;  // the latest first
};

inline std::shared_ptr<FrameCache> make_cache_for_reading_in_place() {
  return std::make_shared<FrameCache>(FrameCache::Keeps::the_latest);
}

}  // namespace aes_cluster
