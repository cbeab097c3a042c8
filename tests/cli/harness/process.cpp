#include "harness/process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <thread>

namespace aes_cluster::test {
namespace {

constexpr double poll_seconds = 0.002;

// MPICH's launcher gives each rank a session of its own, so a rank is also known by this variable.
constexpr const char* mark_variable = "TEST_COMMAND_LOG";

bool is_marked_rank(const std::filesystem::path& process, const std::string& log) {
  return read_file(process / "comm") == "aes_cluster\n" &&
         read_file(process / "environ").find(mark_variable + ("=" + log) + '\0') != std::string::npos;
}

void redirect(int descriptor, const std::string& path, int flags) {
  const int file = open(path.c_str(), flags | O_CLOEXEC, 0600);
  if (file < 0 || dup2(file, descriptor) < 0) _exit(126);
}

[[noreturn]] void become(const std::string& command, const std::filesystem::path& folder,
                         const Environment& environment, const std::string& log) {
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
  redirect(STDOUT_FILENO, log + ".out", O_WRONLY | O_CREAT);
  redirect(STDERR_FILENO, log + ".err", O_WRONLY | O_CREAT);
  // A shell starts its background jobs with INT ignored, and that would be inherited.
  for (const int number : {SIGINT, SIGPIPE, SIGXFSZ}) std::signal(number, SIG_DFL);
  clearenv();
  for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
  setenv(mark_variable, log.c_str(), 1);
  if (chdir(folder.c_str()) == 0) execlp("bash", "bash", "-o", "pipefail", "-c", command.c_str(), nullptr);
  _exit(127);
}

nlohmann::json value_at(const Outcome& outcome, const std::string& path) {
  try {
    return nlohmann::json::parse(outcome.out).at(nlohmann::json::json_pointer("/" + path));
  } catch (const nlohmann::json::exception& error) {
    throw std::runtime_error(error.what() + outcome.transcript());
  }
}

}  // namespace

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void pause_for(double seconds) { std::this_thread::sleep_for(std::chrono::duration<double>(seconds)); }

std::vector<std::string> Outcome::lines(const std::string& prefix) const {
  std::vector<std::string> found;
  std::istringstream stream(err);
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with(prefix)) found.push_back(line.substr(prefix.size()));
  }
  return found;
}

double Outcome::number(const std::string& path) const { return value_at(*this, path).get<double>(); }

std::string Outcome::text(const std::string& path) const { return value_at(*this, path).get<std::string>(); }

std::string Outcome::transcript() const {
  constexpr std::size_t most = 6000;
  return "\n$ " + command + "\n" + out.substr(0, most) + err.substr(0, most) + "[exit " +
         std::to_string(status) + " after " + std::to_string(seconds) + " s]\n";
}

Process::Process(std::string command, const std::filesystem::path& folder, const Environment& environment,
                 const std::filesystem::path& log)
    : command_(std::move(command)), log_(log), started_(now()), pid_(fork()) {
  if (pid_ < 0) throw std::runtime_error("cannot start " + command_);
  if (pid_ == 0) become(command_, folder, environment, log_);
  while (getsid(pid_) != pid_ && running()) pause_for(poll_seconds / 10);
}

// The leader is reaped only here, so until now its id cannot have passed to another session.
Process::~Process() {
  kill_everything();
  waitpid(pid_, nullptr, 0);
}

bool Process::running() {
  if (status_) return false;
  siginfo_t end{};
  waitid(P_PID, static_cast<id_t>(pid_), &end, WEXITED | WNOHANG | WNOWAIT);
  if (end.si_pid == 0) return true;
  status_ = end.si_status + (end.si_code == CLD_EXITED ? 0 : 128);
  ended_ = now();
  return false;
}

Outcome Process::outcome() const {
  return {command_, status_.value_or(-1), read_file(log_ + ".out"), read_file(log_ + ".err"),
          (status_ ? ended_ : now()) - started_};
}

Outcome Process::wait(double timeout_seconds) {
  for (const double deadline = now() + timeout_seconds; running(); pause_for(poll_seconds)) {
    if (now() > deadline) throw std::runtime_error("the command hangs" + outcome().transcript());
  }
  return outcome();
}

void Process::wait_until(const std::function<bool()>& done) {
  for (const double deadline = now() + 60; !done(); pause_for(poll_seconds)) {
    if (!running() || now() > deadline) throw std::runtime_error("waited in vain" + outcome().transcript());
  }
}

// /proc/PID/stat begins "PID (NAME) STATE", and a process in state Z has ended.
std::vector<pid_t> Process::members(const std::string& name) const {
  std::vector<pid_t> found;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const pid_t pid = std::atoi(entry.path().filename().c_str());
    if (pid <= 0) continue;
    const pid_t session = getsid(pid);
    if (session != pid_ && !(session == pid && is_marked_rank(entry.path(), log_))) continue;
    const std::string stat = read_file(entry.path() / "stat");
    if (stat.empty() || stat.find(") Z ") != std::string::npos) continue;
    if (name.empty() || stat.find("(" + name + ")") != std::string::npos) found.push_back(pid);
  }
  return found;
}

std::vector<pid_t> Process::ranks() const { return members("aes_cluster"); }

std::uint64_t Process::peak_rank_memory() {
  std::uint64_t peak = 0;
  for (const double deadline = now() + 120; running() && now() < deadline; pause_for(0.01)) {
    for (const pid_t rank : ranks()) {
      const std::string status = read_file("/proc/" + std::to_string(rank) + "/status");
      const auto bytes = [&](const std::string& field) -> std::uint64_t {
        const std::size_t at = status.find(field);
        return at == std::string::npos ? 0 : 1024 * std::stoull(status.substr(at + field.size()));
      };
      peak = std::max(peak, bytes("RssAnon:") + bytes("RssShmem:"));
    }
  }
  return peak;
}

void Process::signal_ranks(int signal) const {
  for (const pid_t pid : ranks()) kill(pid, signal);
}

void Process::kill_everything() const {
  for (auto left = members(""); !left.empty(); left = members("")) {
    for (const pid_t pid : left) kill(pid, SIGKILL);
    pause_for(poll_seconds);
  }
}

}  // namespace aes_cluster::test
