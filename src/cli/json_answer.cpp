#include "cli/json_answer.hpp"

#include <unistd.h>

#include "core/names.hpp"
#include "core/stop.hpp"
#include "io/file.hpp"

namespace aes_cluster {
namespace {

Json describe(const Error& error) {
  return {{"path", error.path().empty() ? Json() : Json(error.path())},
          {"kind", name_of(error.kind())},
          {"message", error.what()},
          {"hint", error.hint()}};
}

std::string line_of(Json object, const std::optional<Error>& error, std::vector<Error> failures) {
  if (error && failures.empty()) failures.push_back(*error);
  object["exit_code"] = static_cast<int>(error ? error->code() : ExitCode::done);
  object["error"] = error ? describe(*error) : Json();
  object["failures"] = Json::array();
  object["failure_details"] = Json::array();
  for (const Error& failure : failures) {
    object["failures"].push_back(failure.what());
    object["failure_details"].push_back(describe(failure));
  }
  return object.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

void print_json(Json object, const std::optional<Error>& error, const std::vector<Error>& failures) {
  const std::string line = line_of(std::move(object), error, failures);
  if (claim_last_output()) File::duplicate(STDOUT_FILENO, "standard output").write_next(bytes_of(line));
}

void print_json_failure(const Error& error) try {
  print_json(Json::object(), error);
} catch (const std::exception&) {
  return;  // standard error and the exit code still tell of the first failure
}

void promise_json() {
  set_last_output(
      line_of(Json::object(), Error(ExitCode::stopped, "stopped by a signal"), {}),
      line_of(Json::object(),
              Error(ExitCode::failure, "MPI has stopped responding: a node or a link is down"), {}));
}

}  // namespace aes_cluster
