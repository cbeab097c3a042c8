#include "io/subprocess.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <memory>
#include <thread>

#include "core/stop.hpp"

namespace aes_cluster {
namespace {

// Nothing in the background, as under a launcher. A process there cannot hide what is typed, and would be
// suspended when it read the answer.
std::optional<File> own_terminal() {
  File terminal(open("/dev/tty", O_RDWR | O_NONBLOCK | O_CLOEXEC), "/dev/tty");
  if (terminal.descriptor() < 0 || tcgetpgrp(terminal.descriptor()) != getpgrp()) return std::nullopt;
  return terminal;
}

// Nothing without a terminal.
std::optional<termios> terminal_modes() {
  const std::optional<File> terminal = own_terminal();
  termios modes{};
  if (terminal && tcgetattr(terminal->descriptor(), &modes) != 0)
    throw file_error(terminal->name(), "read its settings");
  return terminal ? std::optional(modes) : std::nullopt;
}

// A program that is ended at its prompt leaves the echo off. What was typed there is dropped, since it may be
// the start of a passphrase, which the shell would show.
void restore_terminal(const termios& modes) {
  const std::optional<File> terminal = own_terminal();
  if (terminal && tcsetattr(terminal->descriptor(), TCSAFLUSH, &modes) != 0)
    throw file_error(terminal->name(), "restore its settings");
}

pid_t start(std::vector<std::string>& words, const StandardFiles& files, bool may_ask) {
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
  posix_spawnattr_t attributes{};
  check(posix_spawnattr_init(&attributes));
  const std::unique_ptr<posix_spawnattr_t, int (*)(posix_spawnattr_t*)> attributes_owner(
      &attributes, posix_spawnattr_destroy);
  // A new session has no terminal.
  if (!may_ask) check(posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID));
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  pid_t process = 0;
  check(posix_spawnp(&process, pointers.front(), &actions, &attributes, pointers.data(), environ));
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

bool run_program(std::vector<std::string> words, const StandardFiles& files, const LineListener& listener) {
  const std::optional<termios> modes = terminal_modes();
  const pid_t process = start(words, files, modes.has_value());
  int status = 0;
  std::size_t told = 0;
  for (pid_t ended = 0; ended != process; std::this_thread::sleep_for(std::chrono::microseconds(500))) {
    ended = waitpid(process, &status, WNOHANG);
    if (ended < 0) throw file_error(words.front(), "wait for it");
    if (ended == 0 && stop_requested() && kill(process, SIGTERM) != 0)
      throw file_error(words.front(), "end it");
    const std::string said = files.errors.text();
    for (std::size_t end = 0; (end = said.find('\n', told)) != std::string::npos; told = end + 1)
      listener(std::string_view(said).substr(told, end - told));
  }
  if (modes && WIFSIGNALED(status)) restore_terminal(*modes);
  // A caller of the library handles Ctrl-C itself, so there only the program's end tells of it.
  if (stop_requested() || (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT))
    throw stopped_error(words.front());
  return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

bool has_terminal() { return own_terminal().has_value(); }

}  // namespace aes_cluster
