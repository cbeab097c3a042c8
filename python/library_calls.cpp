#include "library_calls.hpp"

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace nb = nanobind;

namespace aes_cluster::python {
namespace {

// What the library's callbacks leave for the end of a call.
struct Call {
  std::optional<nb::python_error> interruption;
  std::vector<std::string> warnings;
};
thread_local Call* present_call = nullptr;

// These count without a mutex, which a forked child might find locked.
std::atomic<int> threads_in_calls = 0;
std::atomic<int> pauses = 0;
std::atomic<bool> interpreter_has_ended = false;
thread_local bool is_forking = false;

void wait_a_moment() { std::this_thread::sleep_for(std::chrono::milliseconds(1)); }

int own_threads_in_calls() { return present_call != nullptr ? 1 : 0; }

// Keeps the other threads from starting a call, and waits for those that are in one.
void pause_calls() {
  ++pauses;
  while (threads_in_calls > own_threads_in_calls()) wait_a_moment();
}

void enter_call() {
  for (++threads_in_calls; pauses != 0 && !is_forking; ++threads_in_calls) {
    --threads_in_calls;
    wait_a_moment();
  }
}

// Once the interpreter is ending, Python before 3.14 unwinds a daemon thread that asks for the lock, and C++
// then aborts the process. Such a thread sleeps instead, as it does in later versions.
void take_lock_again(PyThreadState* thread) {
  struct SleepIfUnwound {
    bool has_lock = false;
    ~SleepIfUnwound() {
      if (has_lock) return;
      for (;;) pause();
    }
  } guard;
  PyEval_RestoreThread(thread);
  guard.has_lock = true;
}

aes_cluster_status run_unlocked(const std::function<aes_cluster_status()>& action, Call& call) {
  Call* const outer = std::exchange(present_call, &call);  // the handler of Ctrl-C may make a call of its own
  PyThreadState* const thread = PyEval_SaveThread();
  if (outer == nullptr) enter_call();
  const aes_cluster_status status = action();
  if (outer == nullptr) --threads_in_calls;
  take_lock_again(thread);
  present_call = outer;
  return status;
}

}  // namespace

void run(const std::function<aes_cluster_status()>& action) {
  Call call;
  const aes_cluster_status status = run_unlocked(action, call);
  if (status == AES_CLUSTER_OK && call.warnings.empty()) return;
  const nb::object errors = nb::module_::import_("aes_cluster._errors");
  const nb::object failure =
      status == AES_CLUSTER_OK
          ? nb::none()
          : errors.attr("error_from")(static_cast<int>(status), nb::bytes(aes_cluster_last_error()),
                                      nb::bytes(aes_cluster_last_hint()), aes_cluster_last_errno());
  for (const std::string& warning : call.warnings) errors.attr("warn")(nb::bytes(warning.c_str()));
  if (call.interruption) {
    call.interruption->restore();
  } else if (status != AES_CLUSTER_OK) {
    PyErr_SetObject(failure.type().ptr(), failure.ptr());
  } else {
    return;
  }
  throw nb::python_error();
}

// Only Ctrl-C gets its handler run during a call. Another, such as one that saves a checkpoint when the job
// is preempted, must find the present save finished.
int should_stop(void* /*user*/) {
  if (gettid() != getpid()) return interpreter_has_ended ? 1 : 0;  // only the main thread handles signals
  const nb::gil_scoped_acquire lock;
  if (PyOS_InterruptOccurred() == 0) return 0;
  PyErr_SetInterrupt();  // asking has cleared it
  if (PyErr_CheckSignals() == 0) return 0;
  present_call->interruption.emplace();
  return 1;
}

void warn(const char* message, void* /*user*/) { present_call->warnings.emplace_back(message); }

void watch_fork_and_exit() {
  // A child would inherit the locks that a call holds, in OpenSSL and elsewhere, and no thread to release
  // them.
  const auto before = [] {
    is_forking = true;
    PyThreadState* const thread = PyEval_SaveThread();
    pause_calls();
    take_lock_again(thread);
  };
  const auto in_parent = [] {
    if (std::exchange(is_forking, false)) --pauses;
  };
  const auto in_child = [] {
    is_forking = false;
    pauses = 0;
    threads_in_calls = own_threads_in_calls();
  };
  nb::module_::import_("os").attr("register_at_fork")(
      nb::arg("before") = nb::cpp_function(before), nb::arg("after_in_parent") = nb::cpp_function(in_parent),
      nb::arg("after_in_child") = nb::cpp_function(in_child));
  // This runs after Python's own exit handlers, which may wait for a daemon thread's save, and before
  // OpenSSL's.
  const auto at_exit = [] {
    interpreter_has_ended = true;
    pause_calls();
  };
  if (Py_AtExit(at_exit) != 0) throw std::runtime_error("Python has no room for another exit handler");
}

}  // namespace aes_cluster::python
