#include "cli/json_answer.hpp"

#include <unistd.h>

#include "core/names.hpp"
#include "core/openssl.hpp"
#include "core/stop.hpp"
#include "core/text.hpp"
#include "io/file.hpp"

namespace aes_cluster {
namespace {

Json describe(const Error& error) {
  Json object{{"path", error.path().empty() ? Json() : Json(error.path())},
              {"kind", name_of(error.kind())},
              {"message", error.what()},
              {"hint", error.hint()}};
  // JSON has no way to write such a name, so "path" has U+FFFD in it.
  if (!is_utf8(error.path())) object["path_hex"] = to_hex(bytes_of(error.path()));
  return object;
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

void print_json(Json object, const std::optional<Error>& error, const std::vector<Error>& failures) try {
  const std::string line = line_of(std::move(object), error, failures);
  if (claim_last_output()) File::duplicate(STDOUT_FILENO, "standard output").write_next(bytes_of(line));
} catch (const std::exception&) {
  if (!error) throw;  // otherwise standard error and the exit code still tell of the first failure
}

void print_json_failure(const Error& error) { print_json(Json::object(), error); }

void promise_json() {
  set_last_output(
      line_of(Json::object(), Error(ExitCode::stopped, "stopped by a signal"), {}),
      line_of(Json::object(),
              Error(ExitCode::failure, "MPI has stopped responding: a node or a link is down"), {}));
}

}  // namespace aes_cluster
