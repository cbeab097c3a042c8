#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/host_buffer.hpp"
#include "core/loan.hpp"
#include "engine/submission.hpp"

namespace aes_cluster {

// The input and the output of some units of a task, in host memory.
struct Sample {
  ConstBytes input;
  ConstBytes output;
};

// A submitted task. Destroying it uncollected waits until the engine has finished with the buffers.
class Pending {
 public:
  virtual ~Pending() = default;

  // Waits for the output. Call it once. Returns the chunks that failed to open, by their number in the
  // message; their output is zeros, and under reseal so are their tags.
  virtual RangeSet collect() = 0;

  // After collect: the copy that Submission::sample asked for, whose input was taken before the cipher ran.
  // The copy is valid, and the task keeps its place in the engine, until this object is destroyed.
  [[nodiscard]] virtual Sample sample() const { throw std::logic_error("this engine takes no samples"); }
};

// Runs the cipher. Every member may be called from many threads at once. An engine that takes only host
// memory has to override only allocate, submit and device.
class Engine {
 public:
  virtual ~Engine() = default;

  // Host memory of the kind that this engine reads and writes fastest. Release it before the engine.
  virtual HostBuffer allocate(std::size_t size) = 0;

  // What makes a mapped file as quick for this engine to read. Empty if nothing is needed.
  [[nodiscard]] virtual Pinner pinner() { return {}; }

  // Starts a task, waiting first if the engine is full. The buffers must stay valid until it is collected.
  virtual std::unique_ptr<Pending> submit(const Submission& submission) = 0;

  // What summaries and errors call the hardware.
  [[nodiscard]] virtual std::string device() const = 0;

  // The most plaintext that one task on this submission's buffers may have. It is a whole number of chunks.
  [[nodiscard]] virtual std::uint64_t most_plaintext_bytes(const Submission& /*submission*/) const {
    return unbounded / chunk_bytes * chunk_bytes;
  }

  // Values of Submission::kernel_task_bytes that between them reach every kernel that the engine may choose.
  [[nodiscard]] virtual std::vector<std::uint64_t> kernel_task_sizes() const { return {0}; }

  // Copies between any kinds of memory that the engine takes, behind the work on `stream`, and waits.
  virtual void copy(Located<ConstBytes> from, Located<Bytes> to, std::optional<CallerStream> stream);

  // Wipes the copies of keys that the engine keeps between tasks. No task may be in flight.
  virtual void forget_keys() {}

  // The short form of submit, for buffers in host memory.
  std::unique_ptr<Pending> submit(const Task& task, ConstBytes input, Bytes output) {
    return submit({task, {input}, {output}});
  }
};

// For a task that was done by the time submit returned.
class Finished final : public Pending {
 public:
  explicit Finished(RangeSet damaged) : damaged_(std::move(damaged)) {}
  RangeSet collect() override { return std::move(damaged_); }

 private:
  RangeSet damaged_;
};

// Does a task of any size, one fragment after another, each as large as the engine takes. Returns the chunks
// that failed to open.
RangeSet run_in_fragments(Engine& engine, const Submission& whole);

}  // namespace aes_cluster
