#include "core/stop.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <list>
#include <mutex>

#include "core/last_act.hpp"

namespace aes_cluster {
namespace {

std::atomic<bool> requested{false};
std::atomic<bool> at_once{false};
std::atomic<int> last_socket{-1};
std::atomic<std::uint8_t> last_word{0};

std::atomic<const std::array<std::string, 2>*> last_outputs{nullptr};
std::atomic<bool> last_output_claimed{false};

void on_stop(int /*signal*/) {
  if (!at_once) {
    requested = true;
    return;
  }
  await_last_act();
  const std::uint8_t word = last_word;
  static_cast<void>(send(last_socket, &word, 1, MSG_NOSIGNAL));  // there may be nobody to tell
  print_last_output(ExitCode::stopped);
  _exit(static_cast<int>(ExitCode::stopped));
}

using Handler = void (*)(int);

Handler handle(int signal, Handler handler) {
  struct sigaction action {};
  struct sigaction before {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  if (sigaction(signal, &action, &before) != 0) throw file_error("sigaction", "handle signals");
  return before.sa_handler;
}

}  // namespace

void catch_signals() {
  for (const int signal : {SIGTERM, SIGINT, SIGUSR1}) handle(signal, on_stop);
  if (handle(SIGHUP, SIG_IGN) != SIG_IGN) handle(SIGHUP, on_stop);  // nohup keeps its meaning
  for (const int signal : {SIGPIPE, SIGXFSZ}) handle(signal, SIG_IGN);
}

void stop_at_once_on_signals() { at_once = true; }

void set_last_word(int socket, std::uint8_t word) {
  last_word = word;
  last_socket = socket;
}

bool stop_requested() { return requested; }

void set_last_output(std::string if_stopped, std::string if_failed) {
  // A signal handler may be printing an earlier pair, so all of them stay.
  static std::list<std::array<std::string, 2>> outputs;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  last_outputs = &outputs.emplace_back(std::array{std::move(if_stopped), std::move(if_failed)});
}

void print_last_output(ExitCode code) {
  const auto* outputs = last_outputs.load();
  if (outputs == nullptr || !claim_last_output()) return;
  const std::string& text = (*outputs)[code == ExitCode::stopped ? 0 : 1];
  // The process is ending, and has nowhere to report that this failed.
  [[maybe_unused]] const ssize_t written = write(STDOUT_FILENO, text.data(), text.size());
}

bool claim_last_output() { return !last_output_claimed.exchange(true); }

}  // namespace aes_cluster
