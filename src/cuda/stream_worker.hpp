#pragma once

// The kernels on memory and streams that a caller of the library owns. A build without CUDA has this header
// too, and finds all memory pageable.

#include <memory>
#include <optional>
#include <string>

#include "format/task.hpp"

namespace aes_cluster {

// A cudaStream_t.
struct CallerStream {
  void* handle = nullptr;
};

// The GPU that should work on these two buffers, or nothing if both are pageable. Never loads the driver.
std::optional<int> gpu_for(const void* input, const void* output);

// The calling thread's GPU. Loads the driver.
int current_gpu();

void wait_for_caller(CallerStream stream);

// The input and output of up to a chunk of a task, in host memory until the worker's next task.
struct Excerpt {
  Range units;  // counted from the task's first
  ConstBytes input{};
  ConstBytes output{};
};

// One task at a time on one GPU. Each call waits for its work, even if it throws, and leaves the thread's GPU
// as it was.
class StreamWorker {
 public:
  virtual ~StreamWorker() = default;

  // The most plaintext that a task on these buffers may have: whole chunks, and fewer if it must be copied.
  [[nodiscard]] virtual std::uint64_t most_bytes(const void* input, const void* output) const = 0;

  // Runs the kernel that suits a task of `kernel_bytes`. The buffers are in any kind of memory, and may be
  // equal for ctr. Fills in `excerpt`, and returns the chunks that failed to open.
  virtual RangeSet run(const Task& task, std::uint64_t kernel_bytes, const std::uint8_t* input,
                       std::uint8_t* output, CallerStream stream, Excerpt& excerpt) = 0;

  virtual void copy(void* to, const void* from, std::size_t size, CallerStream stream) = 0;

  [[nodiscard]] virtual std::string device() const = 0;
};

std::unique_ptr<StreamWorker> make_stream_worker(int device);

}  // namespace aes_cluster
