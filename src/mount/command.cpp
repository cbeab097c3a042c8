#include "mount/command.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "io/console.hpp"

namespace aes_cluster {
namespace {

// A signal that is ignored stays so, as under nohup. But were SIGCHLD, Linux would discard the exit code.
File descriptor_for_signals(sigset_t& mask_before) {
  sigset_t wanted;
  bool is_sound = sigemptyset(&wanted) == 0 && std::signal(SIGCHLD, SIG_DFL) != SIG_ERR;
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
    struct sigaction present {};
    is_sound = is_sound && sigaction(signal, nullptr, &present) == 0 &&
               (present.sa_handler == SIG_IGN || sigaddset(&wanted, signal) == 0);
  }
  is_sound = is_sound && pthread_sigmask(SIG_BLOCK, &wanted, &mask_before) == 0;
  File file(is_sound ? signalfd(-1, &wanted, SFD_CLOEXEC) : -1, "signalfd");
  if (file.descriptor() < 0) throw file_error(file.name(), "handle signals");
  return file;
}

[[noreturn]] void become(std::vector<std::string>& words, const Signals& signals, pid_t parent) {
  constexpr int cannot_run = 126;
  constexpr int not_found = 127;
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  signals.restore();
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent) execvp(pointers.front(), pointers.data());
  const int cause = errno;
  Console(true).tell(file_error(words.front(), "run it", cause).what());
  _exit(cause == ENOENT ? not_found : cannot_run);
}

}  // namespace

Signals::Signals() : file_(descriptor_for_signals(mask_before_)) {}

signalfd_siginfo Signals::next() const {
  signalfd_siginfo signal{};
  if (read(descriptor(), &signal, sizeof signal) != sizeof signal) throw file_error(file_.name(), "read it");
  return signal;
}

void Signals::restore() const {
  if (pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr) != 0)
    std::abort();  // only a wrong argument fails it
}

UsersCommand::UsersCommand(std::vector<std::string> words, const Signals& signals) {
  const pid_t parent = getpid();
  process_ = fork();
  if (process_ < 0) throw file_error(words.front(), "run it");
  if (process_ == 0) become(words, signals, parent);
}

std::optional<int> UsersCommand::handle(const signalfd_siginfo& signal) const {
  if (signal.ssi_signo != SIGCHLD) {
    // What is typed on a terminal has reached the command already.
    const bool was_typed = signal.ssi_code == SI_KERNEL && signal.ssi_signo != SIGHUP;
    if (!was_typed && kill(process_, narrow<int>(signal.ssi_signo)) != 0 && errno != EPERM)
      throw file_error("the command", "pass a signal on to it");
    return std::nullopt;
  }
  int status = 0;
  const pid_t ended = waitpid(process_, &status, WNOHANG);
  if (ended < 0) throw file_error("the command", "wait for it");
  if (ended == 0) return std::nullopt;
  return status;
}

// A shell leaves a loop at Ctrl-C only if that signal has ended its command.
int end_like(int status, const Signals& signals) {
  if (WIFEXITED(status)) return WEXITSTATUS(status);
  if (WTERMSIG(status) == SIGINT && raise(SIGINT) == 0) signals.restore();
  constexpr int by_a_signal = 128;
  return by_a_signal + WTERMSIG(status);
}

}  // namespace aes_cluster
