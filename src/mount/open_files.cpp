#include "mount/open_files.hpp"

#include <algorithm>

namespace aes_cluster {

std::shared_ptr<const EntryReader> OpenFiles::reader_of(std::uint64_t index) {
  constexpr std::size_t most_files = 64;
  std::unique_lock lock(mutex_);
  if (const auto found = std::ranges::find(kept_, index, &Kept::first); found != kept_.end()) {
    kept_.splice(kept_.begin(), kept_, found);
    return found->second;
  }
  lock.unlock();  // the storage may be slow to open this file, and quick with others
  auto reader = std::make_shared<const EntryReader>(view_.open(index));
  lock.lock();
  kept_.emplace_front(index, reader);
  if (kept_.size() > most_files) kept_.pop_back();
  return reader;
}

void OpenFiles::read(std::uint64_t index, std::uint64_t offset, Bytes bytes) try {
  reader_of(index)->read(offset, bytes);
} catch (const Error&) {
  const std::lock_guard lock(mutex_);
  kept_.remove_if([&](const Kept& each) { return each.first == index; });
  throw;
}

}  // namespace aes_cluster
