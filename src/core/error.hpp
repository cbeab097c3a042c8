#pragma once

#include <array>
#include <cerrno>
#include <cstdint>
#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace aes_cluster {

enum class ExitCode : int {
  done = 0,
  failure = 1,    // I/O, GPU or MPI; an existing output
  usage = 2,      // options, key file, configuration
  wrong_key = 3,  // or a wrong context, or a damaged header
  damaged = 4,    // damaged, truncated or differing input
  stopped = 75,   // by a signal; --resume continues
};

// What went wrong, in more detail than the exit code gives. --json prints these names, so they never change.
enum class ErrorKind : std::uint8_t {
  // These go with ExitCode::failure.
  failure,
  not_found,
  permission,
  no_space,
  exists,
  busy,
  collision,
  unsupported,
  // These have exit codes of their own.
  usage,
  wrong_key,
  stopped,
  // These go with ExitCode::damaged.
  damaged,
  truncated,
  missing,
  unlisted,
  changed,
  differs,
  incomplete,
  cannot_resume,
};

constexpr std::array<std::string_view, 19> names_of(ErrorKind /*kind*/) {
  return {"failure",     "not_found", "permission", "no_space",   "exists",       "busy",      "collision",
          "unsupported", "usage",     "wrong_key",  "stopped",    "damaged",      "truncated", "missing",
          "unlisted",    "changed",   "differs",    "incomplete", "cannot_resume"};
}

// The message is one line that names the file and the cause. The hint names the fix.
class Error : public std::runtime_error {
 public:
  struct Details {
    ExitCode code = ExitCode::failure;
    ErrorKind kind = ErrorKind::failure;
    int system_cause = 0;  // an errno
    std::string path{};    // empty if the error is about no file
    std::string hint{};

    static auto fields(auto& self) {
      return std::tie(self.code, self.kind, self.system_cause, self.path, self.hint);
    }
  };

  Error(const std::string& message, Details details)
      : std::runtime_error(message), details_(std::move(details)) {}
  // An error that is about no file.
  Error(ExitCode code, const std::string& message, std::string hint = {});
  // "PATH: CAUSE", with the exit code that goes with `kind`.
  Error(ErrorKind kind, std::string_view path, std::string_view cause, std::string hint);

  [[nodiscard]] const Details& details() const { return details_; }
  [[nodiscard]] ExitCode code() const { return details_.code; }
  [[nodiscard]] ErrorKind kind() const { return details_.kind; }
  [[nodiscard]] int system_cause() const { return details_.system_cause; }
  [[nodiscard]] const std::string& path() const { return details_.path; }
  [[nodiscard]] const std::string& hint() const { return details_.hint; }

  [[nodiscard]] Error with_hint(std::string hint) const;
  [[nodiscard]] Error with_code(ExitCode code) const;

 private:
  Details details_;
};

// "PATH: cannot ACTION: No space left on device", with the kind and the hint that suit the cause.
Error file_error(std::string_view path, std::string_view action, int cause = errno);

// Any exception as an Error; those from libraries become ExitCode::failure.
Error as_error(const std::exception_ptr& thrown);

// "PATH: LEAD3 failures", with the details of the worst. There must be at least one.
Error sum_of_failures(std::string_view path, std::string_view lead, const std::vector<Error>& failures);

// The same error with `name`, unless that is empty, in front of it.
Error named(std::string_view name, const Error& error);

// Calls `action`, which knows no file, and puts `name` in front of its Error.
template <class Action>
auto naming(std::string_view name, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    throw named(name, error);
  }
}

}  // namespace aes_cluster
