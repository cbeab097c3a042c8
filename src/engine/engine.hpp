#pragma once

#include <memory>
#include <string>

#include "core/host_buffer.hpp"
#include "format/task.hpp"

namespace aes_cluster {

// A submitted task. Destroying it uncollected waits until the engine has let go of the buffers.
class Pending {
 public:
  virtual ~Pending() = default;

  // Waits for the output, once. Returns the chunks that failed to open, by their number in the message;
  // their output is zeros.
  virtual RangeSet collect() = 0;
};

// Runs the cipher. Every member may be called from many threads at once.
class Engine {
 public:
  virtual ~Engine() = default;

  // Memory that this engine reaches fastest. It must go before the engine does.
  virtual HostBuffer allocate(std::size_t size) = 0;

  // `input` holds task.input_bytes, and `output` task.output_bytes(). They do not overlap, the input is
  // left as it is, and both stay valid until the task is collected. Waits while the engine is full.
  virtual std::unique_ptr<Pending> submit(const Task& task, ConstBytes input, Bytes output) = 0;

  [[nodiscard]] virtual std::string device() const = 0;
};

// For a task that was done by the time submit returned.
class Finished final : public Pending {
 public:
  explicit Finished(RangeSet damaged) : damaged_(std::move(damaged)) {}
  RangeSet collect() override { return std::move(damaged_); }

 private:
  RangeSet damaged_;
};

}  // namespace aes_cluster
