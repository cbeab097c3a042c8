#include "cli/command_line.hpp"
#include "cli/commands.hpp"
#include "cli/config.hpp"
#include "cli/json_answer.hpp"
#include "cli/launcher_leaks.hpp"
#include "cli/option_table.hpp"
#include "cli/passed_descriptors.hpp"
#include "cli/process.hpp"
#include "core/hints.hpp"
#include "core/stop.hpp"
#include "cuda/gpu.hpp"

namespace aes_cluster {
namespace {

// What the command line asks for. It is read before MPI starts, since not everything needs MPI.
struct Request {
  Arguments arguments{};
  std::string answer{};          // to --help or --version
  std::exception_ptr mistake{};  // it is kept, so that the ranks can report it together
  bool has_json_word = false;    // until the options have been read, the word itself has to tell
};

Request request_in(const std::vector<std::string>& words) {
  Request request{.has_json_word = std::ranges::count(words, "--json") != 0};
  try {
    const auto parsed = parse_command_line(words);
    if (const auto* arguments = std::get_if<Arguments>(&parsed)) request.arguments = *arguments;
    if (const auto* answer = std::get_if<std::string>(&parsed)) request.answer = *answer;
  } catch (...) {
    request.mistake = std::current_exception();
    // A mistake in a mount's options is reported without MPI too, which might fail to start.
    if (!words.empty() && words.front() == name_of(Command::mount))
      request.arguments.command = Command::mount;
  }
  return request;
}

// The ranks do one job. Were each given its own file, all but rank 0's would be passed over in silence.
void check_ranks_agree(const Arguments& arguments, Team& team) {
  std::string own = serialize(arguments.command);
  for (const auto& [name, value] : arguments.values) {
    const bool may_differ = name == "key-file" || name == "new-key-file" || name == "identity" ||
                            name == "threads" || name == "backend";
    if (!may_differ) own += serialize(name, value.texts);
  }
  std::string first = own;
  team.share(first);
  team.together([&] {
    if (own == first) return;
    throw Error(ExitCode::usage, "the ranks were given different options",
                "all ranks do one job together; run a separate job for each file");
  });
}

// Once a pipe's worth of standard input waits for rank 0, MPICH's mpirun kills the job, and Intel's hangs it
// inside MPI_Init.
void check_input_can_arrive(const Arguments& arguments, const Launch& launch) {
  const bool has_data =
      is_standard_input(arguments.text("input")) || is_standard_input(arguments.text("against"));
  if (launch.size == 1 || launch.launcher != Launch::Launcher::hydra || !has_data) return;
  throw Error(ExitCode::usage, "this mpirun cannot pass more than a little standard input to several ranks",
              "give it a named pipe made by mkfifo, or use srun, or run a single process with no launcher");
}

// Collective. The request's arguments, with those of its configuration.
Arguments agree_on_arguments(const Request& request, const PassedDescriptors& passed, Team& team) {
  Arguments arguments = request.arguments;
  std::string yaml;
  team.together([&] {
    if (request.mistake) std::rethrow_exception(request.mistake);
    if (!team.leads()) return;
    passed.check(arguments);
    if (arguments.has("config")) yaml = read_config(arguments.path("config"));
  });
  if (team.size() > 1) check_ranks_agree(arguments, team);
  if (arguments.has("config")) {
    team.share(yaml);
    team.together([&] { apply_config(yaml, arguments.text("config"), arguments); });
  }
  return arguments;
}

ForeignOptions foreign_to(Command command) {
  ForeignOptions foreign{.commands = {"srun", "mpirun", "age"}};
  for (const OptionSpec& option : option_table()) {
    if (find_option(option.name, command) == nullptr) foreign.options.insert("--" + std::string(option.name));
  }
  for (const CommandSpec& other : command_table()) {
    if (other.command != command) foreign.commands.emplace_back(other.name);
  }
  return foreign;
}

// Every task speaks, since each node may fail in its own way.
int run_mount(const Request& request, const Launch& launch) {
  Console console(true);
  try {
    set_foreign_options(foreign_to(Command::mount));
    if (request.mistake) std::rethrow_exception(request.mistake);
    return mount_command(request.arguments, launch, console);
  } catch (...) {
    const Error error = as_error(std::current_exception());
    console.report(error);
    return static_cast<int>(error.code());
  }
}

ExitCode run_as_team(const Request& request, const Launch& launch) {
  Console console(launch.rank == 0);
  std::optional<Communicator> communicator;
  std::string subject;  // for errors that know no file
  bool json = request.has_json_word;
  ExitCode code = ExitCode::done;
  try {
    const mode_t public_mode = secure_process();
    catch_signals();
    mark_phases_with_nvtx();
    // --help and --version need no MPI, which might fail to start.
    if (!request.answer.empty()) {
      console.print(request.answer);
      return ExitCode::done;
    }
    check_input_can_arrive(request.arguments, launch);
    const PassedDescriptors passed(launch.by_launcher());
    Team team(communicator.emplace(launch));
    try {
      const Arguments arguments = agree_on_arguments(request, passed, team);
      set_foreign_options(foreign_to(arguments.command));
      subject = arguments.text("input");
      json = arguments.has("json");
      if (json && team.leads()) {
        promise_json();
        console.copy_warnings_to(add_json_warning);
      }
      console.set_quiet(arguments.has("quiet"));
      console.limit_warnings();
      team.set_usual_watcher([&](std::uint64_t /*progress*/) { console.show_activity(); });
      communicator->watch_for_deaths([subject, json](const Error& error) {
        Console(true).report(named(subject, error));
        if (json) print_json(Json::object(), named(subject, error));
      });
      check_launcher_leaks(arguments, launch, team, console);
      if (!team.leads() && reads_standard_input(arguments)) discard_standard_input();
      spec_of(arguments.command).run({arguments, team, console, launch, public_mode});
      console.end_warnings();
    } catch (const SharedError& error) {
      console.report(error);
      if (json && team.leads()) print_json(Json::object(), error);
      code = error.code();
    }
    communicator->close();
  } catch (...) {
    // The other ranks do not know of this failure, so MPI is left unfinished.
    const Error error = named(subject, as_error(std::current_exception()));
    if (communicator ? communicator->reports_failure() : launch.reports_bad_launch()) {
      Console own(true);
      (launch.rank == 0 ? console : own).report(error);
      if (json) print_json(Json::object(), error);
    }
    if (communicator) communicator->abandon();
    return error.code();
  }
  return code;
}

int run(const std::vector<std::string>& words) {
  const Launch launch = Launch::from_environment();
  const Request request = request_in(words);
  if (request.arguments.command == Command::mount) return run_mount(request, launch);
  return static_cast<int>(run_as_team(request, launch));
}

}  // namespace
}  // namespace aes_cluster

int main(int argc, char** argv) { return aes_cluster::run({argv + 1, argv + argc}); }
