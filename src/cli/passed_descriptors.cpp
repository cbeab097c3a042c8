#include "cli/passed_descriptors.hpp"

#include <fcntl.h>

#include "keys/key_file.hpp"

namespace aes_cluster {

PassedDescriptors::PassedDescriptors(bool by_launcher) {
  constexpr int beyond_any_shells_choice = 1024;
  for (int number = 0; by_launcher && number < beyond_any_shells_choice; ++number) {
    if (fcntl(number, F_GETFD) < 0) closed_.insert(std::to_string(number));
  }
}

bool PassedDescriptors::lacks(const Path& path) const {
  return (path.parent_path() == "/dev/fd" || path.parent_path() == "/proc/self/fd") &&
         closed_.contains(path.filename());
}

void PassedDescriptors::check(const Arguments& arguments) const {
  const auto check_path = [&](const Path& path, ExitCode code, const char* hint) {
    if (lacks(path))
      throw Error(ErrorKind::not_found, path.native(),
                  "is a file descriptor that the launcher did not pass on to the ranks", hint)
          .with_code(code);
  };
  const char* const pipe_it =
      "a launcher passes on only standard input: name a file, or pipe it in and name /dev/stdin";
  const char* const name_a_file = "a launcher passes on no such descriptor: name a file";
  const auto is_left_out = [&](std::string_view name) {
    return find_option(name, arguments.command) != nullptr && !arguments.has(name);
  };
  for (const char* name : {"config", "new-key-file"})
    check_path(arguments.text(name), ExitCode::usage, pipe_it);
  if (is_left_out("key-file")) check_path(environment_key_path().value_or(""), ExitCode::usage, pipe_it);
  for (const char* name : {"key-file", "identity", "recipients-file", "exclude-from"}) {
    for (const Path& path : arguments.paths(name)) check_path(path, ExitCode::usage, pipe_it);
  }
  if (is_left_out("identity")) check_path(environment_identity_path().value_or(""), ExitCode::usage, pipe_it);
  for (const char* name : {"input", "against", "files-from"})
    check_path(arguments.text(name), ExitCode::failure, pipe_it);
  for (const char* name : {"output", "envelope", "timings"})
    check_path(arguments.text(name), ExitCode::failure, name_a_file);
}

}  // namespace aes_cluster
