#include "job/late_gpu.hpp"

#include "core/trace.hpp"

namespace aes_cluster {

void LateGpu::note_progress(std::uint64_t bytes) {
  constexpr std::uint64_t look_every_ns = 5'000'000;
  const std::lock_guard lock(mutex_);
  if (role_ != GpuRole::none) return;
  done_bytes_ += bytes;
  const std::uint64_t now = now_ns();
  // Each lane's first fragment is slow, since files are opened and buffers are touched for it. Lanes also end
  // their fragments in bursts, so a pace needs several from each.
  if (++done_fragments_ == lanes_) origin_ = {now, cpu_seconds(), done_bytes_};
  if (done_fragments_ < 4 * std::uint64_t{lanes_} || now < next_look_ns_) return;
  next_look_ns_ = now + look_every_ns;
  role_ =
      judge_({to_seconds(now - origin_.ns), cpu_seconds() - origin_.cpu_seconds, done_bytes_ - origin_.bytes,
              bytes_ == unbounded ? unbounded : bytes_ - std::min(bytes_, done_bytes_)},
             circumstances_);
  if (role_ != GpuRole::none) begin();
}

void LateGpu::begin() {
  // Starting CUDA is work for a core. Where the only one is busy, it does best to finish that first.
  const bool has_spare_time = role_ == GpuRole::takes_over || circumstances_.cores > 1;
  answer_ =
      std::async(has_spare_time ? std::launch::async | std::launch::deferred : std::launch::deferred, [this] {
        try {
          std::optional<StartedGpu> started = start_(role_);
          has_answer_ = true;
          return started;
        } catch (...) {
          has_answer_ = true;
          throw;
        }
      });
  // It is deferred too if the process may have no more threads. `take` then makes the attempt.
  if (answer_.wait_for(std::chrono::seconds(0)) == std::future_status::deferred) has_answer_ = true;
}

}  // namespace aes_cluster
