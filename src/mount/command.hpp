#pragma once

#include <sys/signalfd.h>

#include <csignal>

#include "io/file.hpp"

namespace aes_cluster {

// Turns the signals that a job may be sent, and the end of a child, into something to wait for.
class Signals {
 public:
  Signals();
  [[nodiscard]] int descriptor() const { return file_.descriptor(); }
  [[nodiscard]] signalfd_siginfo next() const;
  // For a child: it gets signals as this process did at first.
  void restore() const;

 private:
  sigset_t mask_before_{};
  File file_;
};

// The command that a mount was made for. It runs as if it had been started in this process's place, and so
// it ends if this process is killed.
class UsersCommand {
 public:
  UsersCommand(std::vector<std::string> words, const Signals& signals);

  // Passes a signal on. Returns the status from waitpid, if the signal tells of the command's end.
  [[nodiscard]] std::optional<int> handle(const signalfd_siginfo& signal) const;

 private:
  pid_t process_;
};

// The exit code that a shell would give for that status. If Ctrl-C has ended the command, it ends this
// process.
int end_like(int status, const Signals& signals);

}  // namespace aes_cluster
