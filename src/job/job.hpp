#pragma once

#include "io/console.hpp"
#include "job/damage_report.hpp"
#include "job/workers.hpp"
#include "tree/reconcile.hpp"

namespace aes_cluster {

class KeyHolder;

// What a job did or, under --dry-run, would do. The counts and the failures are on rank 0 only.
struct JobResult : LaneReport {
  Transport transport = Transport::posix;
  int working_ranks = 0;
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;          // of plaintext
  std::vector<Error> failures;      // of single entries, which did not end the job
  std::vector<TreeChange> changes;  // under --update
  DamageReport damage;

  // These are set by a dry run.
  std::uint64_t folders = 0;
  std::uint64_t links = 0;
  std::uint64_t output_bytes = 0;  // the sum of the files' sizes
  std::uint64_t space = 0;         // on a disk of 4 KiB blocks

  // These are set by a real run, as the LaneReport is.
  std::string backend;  // what all the ranks have used: gpu, cpu or mixed
  std::string key_fingerprint;
  std::string old_key_fingerprint;  // of a rekey's input
  std::size_t key_bits = 0;
  Path envelope;  // the one that was written, if any
  std::size_t recipients = 0;
  std::string key_record;  // as in OutputKey
  std::uint64_t resumed_bytes = 0;
  std::uint64_t compressed_bytes = 0;  // what `bytes` have come to under --compress, without headers and tags
};

// The error that has ended a job, with what rank 0 had found by then.
class FailedJob : public SharedError {
 public:
  FailedJob(const Error& error, std::vector<Error> all, DamageReport found)
      : SharedError(error), failures(std::move(all)), damage(std::move(found)) {}

  std::vector<Error> failures;  // empty if the error is the only one
  DamageReport damage;
};

// Hears what is known of a job that may not run to its end: when the work begins, and again if it fails. That
// lacks the backend, the failures and the compressed size. It is called on each rank that works.
using JobWatcher = std::function<void(const JobResult& so_far)>;

// Encrypts, decrypts, verifies or rekeys. Every rank calls it. `keys` is as for a KeyChooser.
JobResult run_job(JobSpec spec, Team& team, Console& console, const Gpus& gpus, KeyHolder* keys = nullptr,
                  const JobWatcher& watcher = {});

}  // namespace aes_cluster
