#pragma once

#include "job/damage_report.hpp"
#include "job/item_reports.hpp"
#include "job/runner.hpp"

namespace aes_cluster {

// Tells what a job has found when it went past damage. It is for rank 0, and its arguments must outlive it.
class DamageLister {
 public:
  DamageLister(const RunningJob& job, const Findings& findings, DamageReport& report)
      : job_(job), findings_(findings), report_(report) {}

  // Before the output is published. Prints each damaged range, part and file of a pack, and adds them to the
  // report. The damaged files of a tree fail, and the error that sums up a single message's damage is
  // returned.
  std::optional<Error> list();
  // Afterwards, when it is known which of the damaged files have been kept.
  void tell_what_is_saved();

 private:
  void list_flaws();
  Error list_ranges(std::uint64_t index, const RangeSet& chunks);
  std::optional<Error> list_ranges_of_message();
  void list_ranges_of_files();
  void list_parts_and_files(bool has_damage);

  const RunningJob& job_;
  const Findings& findings_;
  DamageReport& report_;
  std::map<std::uint64_t, std::size_t> failure_numbers_;  // of the damaged files, in the job's failures
};

}  // namespace aes_cluster
