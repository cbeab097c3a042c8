#pragma once

#include <functional>
#include <optional>

#include "core/error.hpp"
#include "core/serialize.hpp"
#include "core/stop.hpp"
#include "core/trace.hpp"
#include "mpi/communicator.hpp"
#include "pipeline/supervisor.hpp"

namespace aes_cluster {

// An error that every rank knows of and throws, so that rank 0 alone need report it.
class SharedError : public Error {
 public:
  explicit SharedError(const Error& error) : Error(error) {}
};

// The ranks, going through a job's steps together and agreeing on failure and on stopping.
class Team final : public Supervisor {
 public:
  using Step = std::function<void()>;
  using Watcher = std::function<void(std::uint64_t progress)>;

  explicit Team(Communicator& communicator);

  [[nodiscard]] Communicator& communicator() { return *communicator_; }
  [[nodiscard]] Trace& trace() { return trace_; }
  [[nodiscard]] int rank() const { return communicator_->rank(); }
  [[nodiscard]] int size() const { return communicator_->size(); }
  [[nodiscard]] bool leads() const { return rank() == 0; }

  // Runs `step` on every rank and returns when all have finished. If it throws anywhere, every rank throws
  // the lowest such rank's error, as a SharedError. Meanwhile the ranks exchange a pulse ten times a
  // second, however long the step blocks; `watcher` gets the sum of their progress.
  void together(const Step& step, const Watcher& watcher = {});
  // It is called at each pulse of every step that has no watcher of its own.
  void set_usual_watcher(Watcher watcher) { usual_watcher_ = std::move(watcher); }
  // As `together`, for a step that is rank 0's alone.
  void lead(const Step& step);
  // Runs `work` on every rank, and meanwhile this team is only the ranks that gave the same `group`. So
  // `work` may have steps of its own. It returns when all groups have finished, and then throws the first
  // SharedError that any of them threw. A signal to any rank reaches every group.
  void in_groups(int group, const Step& work);

  // On how many ranks `condition` holds.
  std::uint64_t count(bool condition);
  // Gives every rank rank 0's values.
  template <class... T>
  void share(T&... values) {
    if (size() == 1) return;
    std::string serialized = leads() ? serialize(values...) : "";
    communicator_->broadcast(serialized);
    if (!leads()) deserialize(serialized, values...);
  }
  // These are called within a step, from any thread.
  void add_progress(std::uint64_t bytes) override;
  void halt() override { halted_ = true; }
  [[nodiscard]] bool halted() const override { return halted_ || communicator_->lost(); }
  [[nodiscard]] bool stopping() const override { return stop_agreed_ || stop_requested(); }

  // Whether any rank has had a signal. Between steps, all ranks give the same answer.
  [[nodiscard]] bool stop_agreed() const { return stop_agreed_; }

  // These are called between steps. The progress of a pass that produces the output also goes into the trace.
  void reset_progress(bool produces = false);
  // Records all time so far as setup. Later idling for other ranks counts as wait.
  void end_setup();

 private:
  [[noreturn]] void share_failure(const std::optional<Error>& own);

  Communicator* communicator_;  // of this rank's group, while it is in one
  Trace trace_;
  Watcher usual_watcher_;
  bool set_up_ = false;
  bool produces_ = false;
  std::atomic<std::uint64_t> progress_{0};
  std::atomic<bool> halted_{false};
  std::atomic<bool> stop_agreed_{false};
};

}  // namespace aes_cluster
