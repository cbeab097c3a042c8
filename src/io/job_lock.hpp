#pragma once

#include <atomic>
#include <optional>
#include <thread>

#include "io/file.hpp"

namespace aes_cluster {

// Lets any rank check that its job still holds the lock on an output.
class LockWatcher {
 public:
  LockWatcher() = default;
  LockWatcher(Path output, std::string holder) : output_(std::move(output)), holder_(std::move(holder)) {}

  // Throws if another job has taken the lock over, as it may while this one is suspended. It reads the lock
  // file only every few seconds, so it can be called before each write. Thread-safe.
  void check() const;
  void check_now() const;

  static auto fields(auto& self) { return std::tie(self.output_, self.holder_); }
  [[nodiscard]] const std::string& holder() const { return holder_; }

 private:
  Path output_;
  std::string holder_;
  std::shared_ptr<std::atomic<std::uint64_t>> confirmed_ns_ = std::make_shared<std::atomic<std::uint64_t>>(0);
};

// Keeps other jobs away from an output. flock is not enough for that: on cluster file systems it is often
// absent, or local to each node. So the lock is the file OUTPUT.aes_cluster-lock, created with O_EXCL, which
// names the process that holds it. The holder touches it every second.
//
// A killed job leaves the file behind, and the next job takes it over once it knows that the holder is gone.
// On the holder's own host, it looks for the process. On another, it watches the file for a few seconds.
//
// The file has one line, "ID PROCESSES PID START_TIME HOST". PROCESSES is the kernel's boot ID, the device of
// /proc and the user's ID, joined by "/": two jobs with the same value see the same processes. START_TIME
// tells rank 0 from a later process with its PID.
class JobLock {
 public:
  // Throws ErrorKind::busy if a running job holds it. `patient` waits a few seconds first, because a job that
  // was just killed may take that long to end.
  JobLock(const Path& output, bool patient);
  JobLock(const JobLock&) = delete;
  JobLock& operator=(const JobLock&) = delete;
  ~JobLock();

  // A random ID for this job.
  [[nodiscard]] const std::string& id() const { return id_; }
  // If the lock was taken over, the ID of the job that left it, which is empty where it is not known.
  [[nodiscard]] const std::optional<std::string>& abandoned_id() const { return abandoned_id_; }
  [[nodiscard]] const LockWatcher& watcher() const { return watcher_; }

  // The file then stays when this object goes, which tells the next job to look for leftovers.
  void leave_file() { leaves_file_ = true; }

 private:
  Path path_;
  std::string id_;
  LockWatcher watcher_;
  std::optional<std::string> abandoned_id_;
  bool leaves_file_ = false;
  std::optional<File> flocked_;
  std::jthread heartbeat_;
};

}  // namespace aes_cluster
