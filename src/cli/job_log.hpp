#pragma once

#include <mutex>

#include "cli/commands.hpp"
#include "cli/rank_figures.hpp"
#include "core/last_act.hpp"

namespace aes_cluster {

struct Summarised {
  const JobSpec& spec;
  const JobSpec& shown;   // as the user wrote it, which under --per-node is with {node}
  std::size_t nodes = 0;  // only under --per-node
};

// What a job ran with, under the names that both the timing log and --json have.
Attributes settings_of(const Summarised& job, const JobResult& result, const Gathered& all);

// A job's timing log. Once the work has begun it is written, once, however the job ends: with its result,
// with a failure that the ranks share, with the loss of a rank, or with a signal that ends the process at
// once. Every rank has one of these.
class JobLog {
 public:
  JobLog(const Invocation& call, Summarised job);

  [[nodiscard]] const Summarised& job() const { return job_; }

  // For run_job. `so_far` is the last that it has heard, and nothing until the work has begun on this rank.
  JobWatcher watcher();
  [[nodiscard]] std::optional<JobResult> so_far() const;

  // Collective. Only rank 0 gets the figures.
  Gathered gather(const JobResult& own);

  // These return the log's path. They return nothing if there is to be no log, or if it could not be written
  // and that is not the job's chief news. The first two are for rank 0, and the third is collective.
  Path write(const JobResult& result, const Gathered& all, const std::optional<Error>& error);
  Path write_unfinished(const JobResult& so_far, const Gathered& all, const Error& error);
  Path write_together(const Error& error);
  // Where the other ranks cannot be asked. The log then has the figures of rank 0 alone.
  void write_alone(const std::exception_ptr& thrown);

 private:
  void write_alone(const Error& error);
  [[nodiscard]] JobReport content(const JobResult& result, const Gathered& all,
                                  const std::optional<Error>& error) const;

  const Invocation& call_;
  Summarised job_;
  Path path_;  // empty for no log
  // These are copied from the team, which is split into groups while some jobs run.
  bool leads_;
  std::size_t ranks_;
  std::uint64_t start_ns_;
  Attributes provenance_;  // found before the job, since the storage may not answer after it

  mutable std::mutex mutex_;
  std::optional<JobResult> so_far_;
  bool is_written_ = false;
  std::optional<LastAct> last_act_;  // last, since its thread uses the others
};

}  // namespace aes_cluster
