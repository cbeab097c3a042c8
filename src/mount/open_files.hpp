#pragma once

#include <list>
#include <mutex>

#include "archive/view.hpp"

namespace aes_cluster {

// The readers of the files that were read last. The kernel need not tell when a file is opened or closed,
// which saves two requests for each, and any number may be open with few descriptors here. Thread-safe.
class OpenFiles {
 public:
  explicit OpenFiles(const ArchiveView& view) : view_(view) {}

  // As for EntryReader. After a failure the stored file is opened anew, since it may have been restored by
  // then.
  void read(std::uint64_t index, std::uint64_t offset, Bytes bytes);

 private:
  using Kept = std::pair<std::uint64_t, std::shared_ptr<const EntryReader>>;

  std::shared_ptr<const EntryReader> reader_of(std::uint64_t index);

  const ArchiveView& view_;
  std::mutex mutex_;
  std::list<Kept> kept_;  // the latest first
};

}  // namespace aes_cluster
