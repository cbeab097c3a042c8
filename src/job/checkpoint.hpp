#pragma once

#include "format/journal.hpp"
#include "io/staging.hpp"
#include "job/spec.hpp"
#include "job/work_list.hpp"

namespace aes_cluster {

// The record that a stopped job leaves for --resume: a journal and, for a tree, the progress of each file.
// Only rank 0 uses it. What it says is never trusted: the runner proves it against the input.
class Checkpoint {
 public:
  Checkpoint(const JobSpec& spec, const JobKey& key, Staging& staging)
      : spec_(spec), key_(key), staging_(staging) {}

  void save(const WorkList& work) const;

  // Takes over the stopped job, if there is one, and marks in `work` what it wrote. If that job was not this
  // one, it throws and changes nothing on the disk.
  bool take_over(WorkList& work) const;

 private:
  void check_settings(const Journal& journal) const;
  void restore_message(WorkList& work, const Journal& journal) const;
  void restore_files(WorkList& work, const Journal& journal) const;

  const JobSpec& spec_;
  const JobKey& key_;
  Staging& staging_;
};

// The ID of the partial output that an earlier job's journal names, if it can be told.
std::string stopped_job_id(const Staging& staging);

Error resume_refusal(std::string_view input, std::string_view cause);

}  // namespace aes_cluster
