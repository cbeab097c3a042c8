#pragma once

#include <condition_variable>
#include <mutex>

#include "engine/engine.hpp"
#include "mpi/team.hpp"

namespace aes_cluster {

// Rank 0's engine under the scatter transport. It deals tasks to the ranks in turn, itself included, and
// gathers each output when it is collected. Beyond the caller's buffers, MPI may hold one more copy of
// each task that is under way.
//
// Once a transfer has begun it always runs to its end, through failures too: MPI cannot take back a send,
// and must not be left holding a buffer.
class ScatterEngine final : public Engine {
 public:
  // In lockstep, no two transfers overlap, so each can be timed alone.
  ScatterEngine(Team& team, Engine& local, bool lockstep) : team_(team), local_(local), lockstep_(lockstep) {}

  HostBuffer allocate(std::size_t size) override { return local_.allocate(size); }
  using Engine::submit;
  // Takes host memory only. It has finished reading the input when it returns.
  std::unique_ptr<Pending> submit(const Submission& submission) override;
  [[nodiscard]] std::string device() const override { return local_.device(); }

  // Makes every other rank's ScatterServer return. Call it when all tasks have been collected. The next task
  // that is submitted goes to rank 0.
  void dismiss();

 private:
  class SendPermit;

  Team& team_;
  Engine& local_;
  bool lockstep_;
  std::atomic<unsigned> turn_{0};
  std::mutex mutex_;
  std::condition_variable sent_;
  unsigned sending_ = 0;
};

struct ScatterOrder {
  Task task;
  int tag = 0;  // the MPI tag of the task's other messages, or 0 to dismiss the server
  bool lockstep = false;
  bool verdicts_only = false;  // no output comes back
};

// Runs on every rank but 0. It does the tasks that a ScatterEngine sends, until it is dismissed.
class ScatterServer {
 public:
  ScatterServer(Team& team, Engine& engine) : team_(team), engine_(engine) {}

  // Every lane calls this, with buffers of its own.
  void serve(Bytes input, Bytes output);

 private:
  std::optional<ScatterOrder> next_order();

  Team& team_;
  Engine& engine_;
  std::mutex listening_;
  bool dismissed_ = false;
};

}  // namespace aes_cluster
