#include "io/subprocess.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <memory>
#include <thread>

#include "core/stop.hpp"

namespace aes_cluster {
namespace {

pid_t start(std::vector<std::string>& words, const StandardFiles& files) {
  const auto check = [&](int cause) {
    if (cause != 0) throw file_error(words.front(), "run it", cause);
  };
  // If our parent ignores this signal then so do we, and Linux would discard the program's exit status.
  // A handler is left alone: it belongs to a caller of the library.
  struct sigaction present {};
  if (sigaction(SIGCHLD, nullptr, &present) != 0) check(errno);
  if (present.sa_handler == SIG_IGN && std::signal(SIGCHLD, SIG_DFL) == SIG_ERR) check(errno);
  posix_spawn_file_actions_t actions{};
  check(posix_spawn_file_actions_init(&actions));
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> owner(
      &actions, posix_spawn_file_actions_destroy);
  check(posix_spawn_file_actions_adddup2(&actions, files.input.file().descriptor(), STDIN_FILENO));
  check(posix_spawn_file_actions_adddup2(&actions, files.output.file().descriptor(), STDOUT_FILENO));
  check(posix_spawn_file_actions_adddup2(&actions, files.errors.file().descriptor(), STDERR_FILENO));
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  pid_t process = 0;
  check(posix_spawnp(&process, pointers.front(), &actions, nullptr, pointers.data(), environ));
  return process;
}

}  // namespace

MemoryFile::MemoryFile(ConstBytes content) : file_(memfd_create("aes_cluster", 0), "a file in memory") {
  if (file_.descriptor() < 0) throw file_error(file_.name(), "create it");
  file_.write_at(0, content);
}

MemoryFile::~MemoryFile() {
  try {
    file_.write_at(0, std::vector<std::uint8_t>(size_of(file_.status())));
  } catch (const std::exception&) {
    return;  // Linux clears the pages before it gives them to another process
  }
}

bool run_program(std::vector<std::string> words, const StandardFiles& files) {
  const pid_t process = start(words, files);
  int status = 0;
  for (pid_t ended = 0; ended != process; std::this_thread::sleep_for(std::chrono::microseconds(500))) {
    ended = waitpid(process, &status, WNOHANG);
    if (ended < 0) throw file_error(words.front(), "wait for it");
    if (ended == 0 && stop_requested() && kill(process, SIGTERM) != 0)
      throw file_error(words.front(), "end it");
  }
  if (stop_requested()) throw stopped_error(words.front());
  return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

// A process in the background would be suspended when it read the answer.
bool has_terminal() {
  const File terminal(open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC), "/dev/tty");
  return terminal.descriptor() >= 0 && tcgetpgrp(terminal.descriptor()) == getpgrp();
}

}  // namespace aes_cluster
