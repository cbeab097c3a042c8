#pragma once

#include "io/job_lock.hpp"

namespace aes_cluster {

// Lets one command at a time write an envelope. For an envelope with a usual name, this is the lock on its
// data, which every job that writes there holds. Any other has a lock of its own.
class EnvelopeLock {
 public:
  // See JobLock for `patient`.
  EnvelopeLock(const Path& envelope, bool patient);

  // Whether the lock on this output serves the envelope too.
  static bool is_that_of(const Path& envelope, const Path& output);

  void check_now() const { lock_.watcher().check_now(); }

 private:
  Path name_;
  JobLock lock_;
};

}  // namespace aes_cluster
