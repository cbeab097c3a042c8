#pragma once

// What an engine is given: a task, and buffers that say where they live.

#include <optional>
#include <stdexcept>

#include "format/task.hpp"

namespace aes_cluster {

// Where a buffer lives.
struct Residence {
  enum class Kind : std::uint8_t {
    host,     // host memory that is pageable, or that nobody has asked CUDA about
    pinned,   // host memory that is known to be page-locked
    managed,  // CUDA's managed memory, which any GPU can work on
    device,   // the memory of one GPU
  };

  Kind kind = Kind::host;
  int gpu = 0;  // that holds the memory, or in whose context it was pinned or made

  [[nodiscard]] bool on_host() const { return kind == Kind::host || kind == Kind::pinned; }
};

// A buffer in any kind of memory. The CPU may touch `bytes` only if they are on the host.
template <class Span>
struct Located {
  Span bytes;
  Residence residence{};

  [[nodiscard]] Located part(Range range) const { return {part_of(bytes, range), residence}; }

  // For code that works on the CPU.
  [[nodiscard]] Span host_bytes() const {
    if (!residence.on_host()) throw std::logic_error("the CPU was given a buffer in GPU memory");
    return bytes;
  }
};

// A cudaStream_t that belongs to a caller of the library. A null handle is CUDA's default stream.
struct CallerStream {
  void* handle = nullptr;
};

// A task with its buffers.
struct Submission {
  Task task;
  // They hold task.input_bytes and task.output_bytes(). For ctr they may be the same buffer. Otherwise they
  // do not overlap, and the input is left as it is.
  Located<ConstBytes> input;
  Located<Bytes> output;
  // A GPU engine queues the task on this stream, behind the work that is already there. Without one it uses
  // its own streams. Other engines ignore it.
  std::optional<CallerStream> stream{};
  // The input is a mapped file, which another process can change during the task. The engine must then
  // decrypt the very bytes that it authenticates.
  bool input_may_change = false;
  // For Mode::open on host memory: only the damaged chunks are asked for, so the engine may leave anything in
  // the output.
  bool verdicts_only = false;

  // The last two members are set only by checked_against_openssl.

  // Asks a GPU engine for a host copy of these units, counted from the task's first; see Pending::sample.
  // They cover one chunk at most. With verdicts_only, it asks for just their output, in its usual place.
  Range sample{};
  // Asks a GPU engine for the kernel that it would choose for a task of at least this many bytes.
  std::uint64_t kernel_task_bytes = 0;

  // The same for some of the task's units, counted from its first.
  [[nodiscard]] Submission part(Range units) const {
    return {task.part(units),
            input.part(task.input_range(units)),
            output.part(task.output_range(units)),
            stream,
            input_may_change,
            verdicts_only};
  }
};

}  // namespace aes_cluster
