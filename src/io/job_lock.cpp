#include "io/job_lock.hpp"

#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <condition_variable>
#include <mutex>
#include <sstream>

#include "core/host.hpp"
#include "core/stop.hpp"
#include "core/trace.hpp"
#include "io/file_system.hpp"
#include "io/file_version.hpp"
#include "io/publish.hpp"

namespace aes_cluster {

namespace {

using namespace std::chrono_literals;

constexpr auto heartbeat_period = 1s;
// A holder writes only within this time of having seen that it holds the lock...
constexpr std::uint64_t confirmation_ns = 2'000'000'000;
// ...and the lock is taken from it only after a silence that is much longer.
constexpr auto longest_silence = 8s;
// An empty file is one whose creator has not written to it yet, or was killed before it could.
constexpr auto longest_empty = 1s;

struct Holder {
  explicit Holder(const std::string& line) {
    std::istringstream(line) >> id >> processes >> pid >> start_time >> host;
  }
  std::string id, processes, pid, start_time, host;
};

struct LockState {
  std::string line;
  std::string stamp;
  bool operator==(const LockState&) const = default;
};

// Nothing if there is no such file. Opening it afresh makes NFS ask the server.
std::optional<LockState> state_of(const Path& path) try {
  const File file = File::open(path, O_RDONLY | O_NOFOLLOW);
  return LockState{first_bytes(file, 512), stamp_of(file.status())};
} catch (const Error& error) {
  const int cause = error.system_cause();
  if (cause == ENOENT || cause == ESTALE || cause == ESRCH || error.kind() == ErrorKind::changed)
    return std::nullopt;
  throw;
}

// The 22nd field of /proc/PID/stat, which tells a process from an earlier one with its number. It is empty if
// the process has ended.
std::string start_time_of(const std::string& pid) {
  const auto state = state_of("/proc/" + pid + "/stat");
  std::istringstream fields(state ? state->line.substr(state->line.rfind(')') + 1) : "");
  std::array<std::string, 23> field;
  for (std::size_t i = 3; i < field.size(); ++i) fields >> field[i];
  // A process whose first thread has ended shows as a zombie, though its other threads may still be writing.
  return field[3] == "Z" && field[20] == "1" ? "" : field[22];
}

std::string visible_processes() {
  return fmt::format("{}/{}/{}", boot_id(), File::open("/proc", O_PATH).status().st_dev, geteuid());
}

std::string own_line(const std::string& id) {
  const std::string pid = std::filesystem::read_symlink("/proc/self");
  return fmt::format("{} {} {} {} {}\n", id, visible_processes(), pid, start_time_of(pid), host_name());
}

// NFS grants an exclusive flock only to a writer. Nothing is returned if the lock cannot be had, for any
// reason.
std::optional<File> try_flock(const Path& path, int kind, int& cause) {
  File file(open(path.c_str(), O_RDWR | O_NOFOLLOW | O_CLOEXEC), path);
  cause = file.descriptor() >= 0 && flock(file.descriptor(), kind | LOCK_NB) == 0 ? 0 : errno;
  return cause == 0 ? std::optional(std::move(file)) : std::nullopt;
}

bool holder_is_running(const Path& path, const LockState& seen) {
  const Holder holder(seen.line);
  if (holder.processes == visible_processes()) return start_time_of(holder.pid) == holder.start_time;
  if (int cause = 0; !try_flock(path, LOCK_SH, cause) && cause == EWOULDBLOCK) return true;
  const auto before = state_of(path);
  const auto deadline =
      std::chrono::steady_clock::now() + (seen.line.empty() ? longest_empty : longest_silence);
  while (std::chrono::steady_clock::now() < deadline) {
    if (stop_requested()) throw stopped_error(path.native());
    std::this_thread::sleep_for(100ms);
    if (const auto now = state_of(path); now != before) return now.has_value();
  }
  return false;
}

// On CIFS an exclusive flock forbids reading the file, which every rank must do. There it is given up.
std::optional<File> advisory_flock(const Path& path) try {
  int unimportant = 0;
  std::optional<File> locked = try_flock(path, LOCK_EX, unimportant);
  state_of(path);
  return locked;
} catch (const Error&) {
  return std::nullopt;
}

void write_line(const Path& path, int flags, const std::string& line, const Path& output) {
  File file = File::open(path, O_WRONLY | O_NOFOLLOW | flags, output);
  try {
    file.write_at(0, bytes_of(line));
    file.close();
  } catch (const Error&) {
    if ((flags & O_EXCL) != 0)
      static_cast<void>(unlink(path.c_str()));  // the write's failure is the one to report
    throw;
  }
}

Error busy_error(const Path& output, const Path& path, const std::string& host) {
  return {
      ErrorKind::busy, output.native(), "another job is writing it" + (host.empty() ? "" : ", on " + host),
      fmt::format("wait for that job to end, or choose another --output; only if none is running, delete {}",
                  path.native())};
}

// Returns the line of a dead holder that it took the lock from, if there was one.
std::optional<std::string> take(const Path& path, const std::string& line, const Path& output) {
  for (;;) {
    try {
      write_line(path, O_CREAT | O_EXCL, line, output);
      return std::nullopt;
    } catch (const Error& error) {
      if (error.system_cause() != EEXIST) throw;
    }
    if (faccessat(AT_FDCWD, path.c_str(), R_OK, AT_EACCESS) != 0 && errno == EACCES)
      throw busy_error(output, path, "");
    const auto seen = state_of(path);
    if (!seen) continue;
    if (holder_is_running(path, *seen)) throw busy_error(output, path, Holder(seen->line).host);

    // Two jobs may both have found the holder dead, so replacing it takes a second lock of the same kind.
    const Path second = Path(path) += "-x";
    take(second, line, output);
    const std::unique_ptr<const char, int (*)(const char*)> release(second.c_str(), unlink);
    if (const auto now = state_of(path); !now || now->line != seen->line) continue;
    write_line(path, O_TRUNC, line, output);
    return seen->line;
  }
}

}  // namespace

void LockWatcher::check() const {
  if (*confirmed_ns_ == 0 || now_ns() - *confirmed_ns_ > confirmation_ns) check_now();
}

void LockWatcher::check_now() const {
  const std::uint64_t asked_ns = now_ns();
  const auto state = state_of(companion_of(output_, "lock"));
  if (!state || state->line != holder_) {
    throw Error(ErrorKind::busy, output_.native(),
                "another job has taken it over, or its lock file was deleted",
                "wait for that job to end; if there is none, run this one again with --resume");
  }
  *confirmed_ns_ = asked_ns;
}

JobLock::JobLock(const Path& output, bool patient)
    : path_(companion_of(output, "lock")), id_(new_id()), watcher_(output, own_line(id_)) {
  for (const auto deadline = std::chrono::steady_clock::now() + (patient ? 5s : 0s);;
       std::this_thread::sleep_for(20ms)) {
    try {
      if (const auto line = take(path_, watcher_.holder(), output)) abandoned_id_ = Holder(*line).id;
      break;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::busy || std::chrono::steady_clock::now() >= deadline) throw;
    }
  }
  // Where flock works, it also keeps out earlier releases, and protects a suspended job from other hosts.
  flocked_ = advisory_flock(path_);
  heartbeat_ = std::jthread([path = path_](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    // If touching fails, a job on another host may take the lock over, and the watcher then ends this one.
    while (!std::condition_variable_any().wait_for(lock, stop, heartbeat_period,
                                                   [&] { return stop.stop_requested(); }))
      static_cast<void>(utimensat(AT_FDCWD, path.c_str(), nullptr, AT_SYMLINK_NOFOLLOW));
  });
}

JobLock::~JobLock() {
  heartbeat_ = {};
  flocked_.reset();  // some FUSE file systems bring back a file that was removed while it was open
  try {
    watcher_.check_now();
    if (!leaves_file_) static_cast<void>(unlink(path_.c_str()));  // if it stays, the next job takes it over
  } catch (const std::exception&) {
    return;  // it is another job's now
  }
}

}  // namespace aes_cluster
