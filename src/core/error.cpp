#include "core/error.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <system_error>

#include "core/units.hpp"

namespace aes_cluster {
namespace {

const char* hint_for(int cause) {
  switch (cause) {
    case ENOSPC:
    case EDQUOT:
      return "free some space or quota, or write to another file system";
    case EFBIG:
      return "raise the file size limit (ulimit -f), or write to a file system that takes larger files";
    case EACCES:
    case EPERM:
      return "check the permissions of the file and of its folder";
    case EROFS:
      return "write to another file system";
    case ENOENT:
    case ENOTDIR:
    case ELOOP:
      return "check the path";
    case ENAMETOOLONG:
      return "choose a shorter name";
    case EMFILE:
      return "raise the limit on open files (ulimit -n), or lower --threads";
    case EIO:
    case ESTALE:
      return "the storage reported a fault; have it checked, then run the job again";
    default:
      return "";
  }
}

ErrorKind kind_of(int cause) {
  if (cause == ENOENT || cause == ENOTDIR) return ErrorKind::not_found;
  if (cause == EACCES || cause == EPERM || cause == EROFS) return ErrorKind::permission;
  if (cause == ENOSPC || cause == EDQUOT) return ErrorKind::no_space;
  return cause == EEXIST ? ErrorKind::exists : ErrorKind::failure;
}

ErrorKind kind_of(ExitCode code) {
  if (code == ExitCode::usage) return ErrorKind::usage;
  if (code == ExitCode::wrong_key) return ErrorKind::wrong_key;
  if (code == ExitCode::damaged) return ErrorKind::damaged;
  return code == ExitCode::stopped ? ErrorKind::stopped : ErrorKind::failure;
}

ExitCode code_of(ErrorKind kind) {
  if (kind == ErrorKind::usage) return ExitCode::usage;
  if (kind == ErrorKind::wrong_key) return ExitCode::wrong_key;
  if (kind == ErrorKind::stopped) return ExitCode::stopped;
  return kind >= ErrorKind::damaged ? ExitCode::damaged : ExitCode::failure;
}

}  // namespace

Error::Error(ExitCode code, const std::string& message, std::string hint)
    : Error(message, {code, kind_of(code), 0, "", std::move(hint)}) {}

Error::Error(ErrorKind kind, std::string_view path, std::string_view cause, std::string hint)
    : Error(fmt::format("{}: {}", path, cause),
            {code_of(kind), kind, 0, std::string(path), std::move(hint)}) {}

Error Error::with_hint(std::string hint) const {
  Error changed = *this;
  changed.details_.hint = std::move(hint);
  return changed;
}

Error Error::with_code(ExitCode code) const {
  Error changed = *this;
  changed.details_.code = code;
  return changed;
}

Error file_error(std::string_view path, std::string_view action, int cause) {
  return {fmt::format("{}: cannot {}: {}", path, action, std::generic_category().message(cause)),
          {ExitCode::failure, kind_of(cause), cause, std::string(path), hint_for(cause)}};
}

Error as_error(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ExitCode::failure, "out of host memory",
            "allow the job more memory, or lower --fragment-size, --threads or --streams"};
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::resource_unavailable_try_again) return {ExitCode::failure, error.what()};
    return {ExitCode::failure, "cannot start a thread: the limit on memory or on processes is reached",
            "raise those limits (ulimit -v, ulimit -u), or lower --threads"};
  } catch (const std::exception& error) {
    return {ExitCode::failure, error.what()};
  }
}

Error sum_of_failures(std::string_view path, std::string_view lead, const std::vector<Error>& failures) {
  // Any damage is worse than a stray file.
  const auto rank = [](const Error& error) {
    return std::pair(error.code(), error.kind() != ErrorKind::unlisted);
  };
  const Error::Details& worst = std::ranges::max_element(failures, {}, rank)->details();
  return {fmt::format("{}: {}{}", path, lead, counted(failures.size(), "failure")), worst};
}

Error named(std::string_view name, const Error& error) {
  if (name.empty()) return error;
  Error::Details details = error.details();
  details.path = name;
  return {fmt::format("{}: {}", name, error.what()), std::move(details)};
}

}  // namespace aes_cluster
