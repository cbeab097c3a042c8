#pragma once

// What belongs to a caller of the library: its memory, its streams and its thread's current GPU. A build
// without CUDA has these functions too, and finds that all memory is pageable.

#include <functional>
#include <memory>

#include "engine/submission.hpp"

namespace aes_cluster {

// If not, all memory is pageable. That answer takes a search of the disk, so ask once for many buffers.
bool driver_is_loaded();

// Never loads or starts the driver. Pageable memory is Kind::host.
Residence residence_of(const void* pointer);

template <class Span>
Located<Span> located(Span bytes) {
  return {bytes, residence_of(bytes.data())};
}

// The calling thread's GPU. Loads the driver.
int current_gpu();

// The GPU for work on a buffer. If no GPU holds that, it is the stream's, or else the thread's, or else the
// one that pinned or made the buffer. So it is always one that the caller has started already. Taking the
// thread's GPU without asking would start GPU 0 for a new thread, and take hundreds of megabytes there.
int gpu_for(Residence residence, CallerStream stream);

// Those on which this process has a context. Never loads or starts the driver.
std::vector<int> gpus_in_use();

void wait_for_caller(CallerStream stream);

// Calls `action` with this GPU current, and then gives the thread its own context back.
void on_gpu(int gpu, const std::function<void()>& action);

// Whether all the work that is queued on a stream of the current GPU is done.
bool is_idle(CallerStream stream);

// Some memory of a GPU, in which pieces of a caller's buffers are put together or taken apart. It is made and
// destroyed with its GPU current, and one thread uses it at a time.
class GpuScratch {
 public:
  struct Copy {
    void* to;
    ConstBytes from;
  };

  virtual ~GpuScratch() = default;
  [[nodiscard]] virtual Located<Bytes> bytes() const = 0;
  // Between any kinds of memory. It returns when all are done.
  virtual void copy(std::span<const Copy> copies) = 0;
};

std::unique_ptr<GpuScratch> make_gpu_scratch(std::size_t size);

}  // namespace aes_cluster
