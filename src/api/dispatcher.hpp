#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "engine/cpu_engine.hpp"

namespace aes_cluster {

// The pointers that one call of the library was given. They may be in any kind of memory.
struct CallBuffers {
  const std::uint8_t* input;
  std::uint8_t* output;
  CallerStream stream;

  // Finds out where the two buffers live.
  [[nodiscard]] Submission submission_for(const Task& task) const;
};

// A checked GPU engine for one task at a time, on threads, memory and streams that belong to a caller.
std::unique_ptr<Engine> make_library_engine(int gpu, bool second_pass = true);

// Runs each task where its buffers are: on the CPU if both are pageable, and otherwise on a GPU. Thread-safe.
class Dispatcher {
 public:
  // For the calls that begin from now on; see GpuSettings.
  void set_second_pass(bool wanted) { second_pass_ = wanted; }

  // Returns the chunks that failed to open.
  RangeSet run(const Task& task, const CallBuffers& buffers);

  // AES-CTR from any byte of the keystream.
  void run_ctr(const Cipher& cipher, std::uint64_t offset, std::uint64_t size, const CallBuffers& buffers);

 private:
  // Calls `action` with the engine that suits the buffers. A GPU engine serves no other thread meanwhile.
  template <class Action>
  void with_engine(const Submission& submission, const Action& action);

  std::unique_ptr<Engine> cpu_ = make_cpu_engine();
  std::atomic<bool> second_pass_ = true;
  std::mutex mutex_;
  std::multimap<std::pair<int, bool>, std::unique_ptr<Engine>> idle_;  // by GPU and second pass
};

}  // namespace aes_cluster
