#pragma once

#include "cli/commands.hpp"
#include "cli/job_options.hpp"
#include "cli/json_answer.hpp"
#include "job/job.hpp"

namespace aes_cluster {

// What the user is told when a job ends. These are collective, and throw if any entry of a tree has failed.

// Writes the timing log, then the summary on standard error and, under --json, on standard output.
void show_summary(const Invocation& call, const JobSpec& spec, const ReportSpec& report,
                  const JobResult& result);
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
