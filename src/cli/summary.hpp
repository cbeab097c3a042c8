#pragma once

#include "cli/commands.hpp"
#include "cli/job_log.hpp"
#include "cli/json_answer.hpp"
#include "job/job.hpp"

namespace aes_cluster {

// What the user is told when a job ends. These are collective, and throw if any entry of a tree has failed.

// Writes the timing log, then the summary on standard error and, under --json, on standard output.
void show_summary(const Invocation& call, JobLog& log, const JobResult& result);
// Rank 0's half of that, without the failures, of which `error` is the sum. It returns what --json prints.
Json summarise(const Invocation& call, JobLog& log, const JobResult& result, const Gathered& all,
               const std::optional<Error>& error);

// "4", or "1 of 4" if some were left out.
std::string ranks_text(const JobResult& result, int ranks);

// Where a job that has recipients has put its key.
std::string envelope_note(const JobResult& result);

// Adds the fields that say where the damage is, if the job is one that goes past it.
void add_damage(Json& object, const JobSpec& spec, const DamageReport& damage);

// What --dry-run prints, in both forms.
struct Preview {
  std::string text{};
  Json json{};
};
Preview preview_of(const JobSpec& spec, const JobResult& result, int ranks, Console& console);

// For --dry-run, on standard output.
void show_preview(const Invocation& call, const JobSpec& spec, const JobResult& result);

// Prints each failure, and returns the error that sums them up.
std::optional<Error> report_failures(Console& console, const JobSpec& spec,
                                     const std::vector<Error>& failures);

// On rank 0, the end of both: prints `object` under --json, lists the failures, and throws the error that
// sums them up.
void conclude(const Invocation& call, const JobSpec& spec, const std::vector<Error>& failures,
              const Json& object);

}  // namespace aes_cluster
