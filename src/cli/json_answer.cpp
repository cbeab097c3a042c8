#include "cli/json_answer.hpp"

#include <unistd.h>

#include <mutex>

#include "core/hints.hpp"
#include "core/names.hpp"
#include "core/openssl.hpp"
#include "core/stop.hpp"
#include "core/text.hpp"
#include "io/file.hpp"

namespace aes_cluster {
namespace {

// There is one answer in a process, and any of its threads may come to print it.
struct {
  std::mutex mutex;
  std::vector<std::string> texts;
} json_warnings;

Json describe(const Error& error) {
  Json object{{"path", Json()},
              {"kind", name_of(error.kind())},
              {"message", error.what()},
              {"hint", hint_to_show(error)}};
  if (!error.path().empty()) set_path(object, "path", error.path());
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
  const std::lock_guard lock(json_warnings.mutex);
  object["warnings"] = json_warnings.texts;
  return json_text(object) + "\n";
}

}  // namespace

void print_json(Json object, const std::optional<Error>& error, const std::vector<Error>& failures) try {
  const std::string line = line_of(std::move(object), error, failures);
  if (claim_last_output()) File::duplicate(STDOUT_FILENO, "standard output").write_next(bytes_of(line));
} catch (const std::exception&) {
  if (!error) throw;  // otherwise standard error and the exit code still tell of the first failure
}

void print_json_with_entries(Json object, std::string_view entries, const std::optional<Error>& error,
                             const std::vector<Error>& failures) {
  const std::string line = line_of(std::move(object), error, failures);
  if (!claim_last_output()) return;
  const File output = File::duplicate(STDOUT_FILENO, "standard output");
  for (const std::string_view piece : {std::string_view(R"({"entries":[)"), entries, std::string_view("],"),
                                       std::string_view(line).substr(1)})
    output.write_next(bytes_of(piece));
}

void set_path(Json& object, const std::string& name, const std::string& path) {
  object[name] = path;
  if (!is_utf8(path)) object[name + "_hex"] = to_hex(bytes_of(path));
}

std::string json_text(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void add_json_warning(std::string_view text) {
  // Each promise stays in memory, so the object of a sudden end has only the first warnings.
  constexpr std::size_t most_promised = 50;
  constexpr std::string_view label = "warning: ";
  std::string warning(text);
  // Under --per-node, the host's name comes first.
  if (const std::size_t at = text.find(label); at == 0 || at == text.find(": ") + 2)
    warning.erase(at, label.size());
  std::unique_lock lock(json_warnings.mutex);
  json_warnings.texts.push_back(std::move(warning));
  if (json_warnings.texts.size() > most_promised) return;
  lock.unlock();
  promise_json();
}

void promise_json() {
  set_last_output(
      line_of(Json::object(), Error(ExitCode::stopped, "stopped by a signal"), {}),
      line_of(Json::object(),
              Error(ExitCode::failure, "MPI has stopped responding: a node or a link is down"), {}));
}

}  // namespace aes_cluster
