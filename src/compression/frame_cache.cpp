#include "compression/frame_cache.hpp"

#include <algorithm>

namespace aes_cluster {

std::uint64_t FrameCache::add_message() {
  const std::lock_guard lock(mutex_);
  return messages_++;
}

std::shared_ptr<FrameCache::Frame> FrameCache::take(std::uint64_t message, Range data) {
  constexpr std::size_t most_frames = 32;  // of up to 4 MiB
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(
      uses_, [&](const Use& use) { return use.frame->message == message && use.frame->data == data; });
  const Use next{std::this_thread::get_id(),
                 found != uses_.end() ? found->frame : std::make_shared<Frame>(message, data)};
  uses_.remove_if([&](const Use& use) {
    return keeps_ == Keeps::the_latest ? use.frame == next.frame : use.thread == next.thread;
  });
  uses_.push_front(next);
  if (uses_.size() > most_frames) uses_.pop_back();
  return next.frame;
}

}  // namespace aes_cluster
