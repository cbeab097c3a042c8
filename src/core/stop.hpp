#pragma once

#include <cstdint>

#include "core/error.hpp"

namespace aes_cluster {

// From now on TERM, INT, USR1 and HUP ask for an orderly stop, and a closed pipe or a file size limit
// shows as a failed write instead of ending the process.
void catch_signals();

// For a job with nothing to save or remove: those signals end the process at once, with ExitCode::stopped.
void stop_at_once_on_signals();
// Such an end first sends `word` on this socket, so that it is not taken for a crash. -1 is none.
void set_last_word(int socket, std::uint8_t word);

bool stop_requested();

// --json promises one object on standard output, however the process ends. These are the two for the ends
// that cannot unwind: a signal that stops it at once, and the watchdog. The latest pair counts.
void set_last_output(std::string if_stopped, std::string if_failed);
// Prints the one for `code`, unless the output has been claimed. It may be called from a signal handler.
void print_last_output(ExitCode code);
// Returns true to its first caller only.
bool claim_last_output();

inline Error stopped_error(std::string_view name) {
  return {ErrorKind::stopped, name, "stopped by a signal; nothing was saved", "run the job again"};
}

// Thrown by work that gives up because something else has failed. That other failure is the one to report.
class Halted : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override { return "halted by another failure"; }
};

}  // namespace aes_cluster
