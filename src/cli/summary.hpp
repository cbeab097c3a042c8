#pragma once

#include "cli/commands.hpp"
#include "cli/job_log.hpp"
#include "cli/json_answer.hpp"
#include "job/job.hpp"

namespace aes_cluster {

// Tells the user what a job has done, or on standard output what a dry run would do. It is collective, and
// throws if any entry of a tree has failed.
void show_result(const Invocation& call, JobLog& log, const JobResult& result);

// On rank 0. Writes the timing log, then the summary on standard error, and returns what --json prints. It
// leaves out the failures, of which `error` is the sum.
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

// Prints each failure, and returns the error that sums them up.
std::optional<Error> report_failures(Console& console, const JobSpec& spec,
                                     const std::vector<Error>& failures);

}  // namespace aes_cluster
