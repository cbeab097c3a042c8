#pragma once

#include <unistd.h>

#include "harness/transcript.hpp"

namespace aes_cluster::test {

// A base for fixtures, which must come before Transcript. It puts the test's folder in memory, since
// thousands of jobs that sync their whole file system take minutes on a busy disk.
class InMemory {
 protected:
  InMemory() {
    if (const char* const folder = std::getenv("TMPDIR")) before_ = folder;
    if (access("/dev/shm", W_OK) == 0 && std::filesystem::space("/dev/shm").available > 48 * mib)
      setenv("TMPDIR", "/dev/shm", 1);
  }
  ~InMemory() { before_ ? setenv("TMPDIR", before_->c_str(), 1) : unsetenv("TMPDIR"); }

 private:
  std::optional<std::string> before_;
};

}  // namespace aes_cluster::test
