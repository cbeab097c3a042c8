#include "core/last_act.hpp"

#include <poll.h>
#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "core/error.hpp"

namespace aes_cluster {
namespace {

enum class State { none, ready, called, done };

std::atomic<State> state{State::none};
sem_t wake_up;  // a semaphore is all that a signal handler may wake a thread with

void act_when_called(const std::function<void()>& act) {
  // A handler on this thread would wait for the thread itself. Neither call can fail with these arguments.
  sigset_t signals;
  static_cast<void>(sigfillset(&signals));
  static_cast<void>(pthread_sigmask(SIG_BLOCK, &signals, nullptr));
  if (TEMP_FAILURE_RETRY(sem_wait(&wake_up)) != 0 || state != State::called) return;
  try {
    act();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The process is ending, and the signal is its news.
  }
  state = State::done;
}

}  // namespace

LastAct::LastAct(std::function<void()> act) {
  if (sem_init(&wake_up, 0, 0) != 0) throw file_error("sem_init", "prepare for signals");
  thread_ = std::thread(act_when_called, std::move(act));
  state = State::ready;
}

LastAct::~LastAct() {
  State ready = State::ready;
  // If the act has been called for, the process is about to end with the signal's exit code, and no other.
  if (!state.compare_exchange_strong(ready, State::none)) {
    while (true) pause();
  }
  static_cast<void>(sem_post(&wake_up));  // it fails only when the count overflows
  thread_.join();
}

void await_last_act() {
  constexpr int most_milliseconds = 1000;
  State ready = State::ready;
  if (state.compare_exchange_strong(ready, State::called) && sem_post(&wake_up) != 0) return;
  for (int waited = 0; waited < most_milliseconds && state == State::called; ++waited)
    static_cast<void>(poll(nullptr, 0, 1));
}

}  // namespace aes_cluster
