#include "io/file.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "core/stop.hpp"
#include "core/units.hpp"

namespace aes_cluster {
namespace {

// Calls `step` with the count so far until `size` bytes have moved or it moves none.
template <class Step>
std::size_t move_all(const File& file, const char* action, std::size_t size, const Step& step) {
  std::size_t done = 0;
  while (done < size) {
    const ssize_t moved = step(done);
    if (moved == 0) break;
    if (moved < 0 && errno != EINTR && errno != EAGAIN) throw file_error(file.name(), action);
    if (moved > 0) done += static_cast<std::size_t>(moved);
  }
  return done;
}

// An NFS client remembers for up to a minute that a name was missing, though another host has created it
// since. It forgets that when it finds that the folder has changed, so this makes it ask about each folder on
// the path.
void refresh_folders_above(int folder, const Path& path) {
  Path above = path.is_absolute() ? "/" : ".";
  for (const Path& name : path.relative_path()) {
    struct statx unused {};
    if (statx(folder, above.c_str(), AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &unused) != 0) return;
    above /= name;
  }
}

}  // namespace

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

File File::open_at(int folder, const char* path, int flags, std::string name) {
  const auto open_with = [&](int more) {
    return openat(folder, path, flags | O_CLOEXEC | O_NOCTTY | more, 0600);
  };
  int descriptor = open_with(O_NONBLOCK);
  // On FUSE even a plain O_CREAT fails with EEXIST, if another host creates the file at the same moment.
  if (descriptor < 0 && (errno == ENOENT || (errno == EEXIST && (flags & O_EXCL) == 0))) {
    refresh_folders_above(folder, path);
    descriptor = open_with(O_NONBLOCK);
  }
  if (descriptor < 0 && errno == EWOULDBLOCK) descriptor = open_with(0);  // waits for a lease to end
  if (descriptor < 0) throw file_error(name, (flags & O_CREAT) != 0 ? "create it" : "open it");
  return {descriptor, std::move(name)};
}

File File::duplicate(int descriptor, std::string name) {
  const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 3);
  if (copy < 0) throw file_error(name, "open it");
  return {copy, std::move(name)};
}

bool File::ready(short events) const {
  constexpr int wait_ms = 100;
  pollfd request{descriptor_, events, 0};
  const int result = poll(&request, 1, wait_ms);
  if (result < 0 && errno != EINTR) throw file_error(name_, "wait for it");
  return result > 0;
}

std::size_t File::read_up_to(std::uint64_t offset, Bytes bytes) const {
  return move_all(*this, "read it", bytes.size(), [&](std::size_t done) {
    return pread(descriptor_, &bytes[done], bytes.size() - done, narrow<off_t>(offset + done));
  });
}

std::size_t File::read_next(Bytes bytes) const {
  return read_next(bytes, [this] {
    if (stop_requested()) throw stopped_error(name());
  });
}

std::size_t File::read_next(Bytes bytes, const WhileWaiting& while_waiting) const {
  return move_all(*this, "read it", bytes.size(), [&](std::size_t done) {
    while (!ready(POLLIN)) while_waiting();
    return ::read(descriptor_, &bytes[done], bytes.size() - done);
  });
}

void File::read_at(std::uint64_t offset, Bytes bytes) const {
  if (read_up_to(offset, bytes) != bytes.size()) throw changed_error(name_);
}

void File::write_at(std::uint64_t offset, ConstBytes bytes) const {
  const std::size_t written = move_all(*this, "write it", bytes.size(), [&](std::size_t done) {
    return pwrite(descriptor_, &bytes[done], bytes.size() - done, narrow<off_t>(offset + done));
  });
  if (written != bytes.size()) throw file_error(name_, "write it", EIO);
}

void File::write_next(ConstBytes bytes) const {
  const std::size_t written = move_all(*this, "write it", bytes.size(), [&](std::size_t done) {
    while (!ready(POLLOUT)) continue;
    return ::write(descriptor_, &bytes[done], bytes.size() - done);
  });
  if (written != bytes.size()) throw file_error(name_, "write it", EIO);
}

FileStatus File::status() const {
  if (const auto status = status_at(descriptor_, "", AT_EMPTY_PATH, name_)) return *status;
  throw changed_error(name_);  // a FUSE file system forgets an open file when its name is removed
}

int File::access_mode() const {
  const int flags = fcntl(descriptor_, F_GETFL);
  if (flags < 0) throw file_error(name_, "examine it");
  return flags & O_ACCMODE;
}

void File::resize(std::uint64_t size) const {
  if (ftruncate(descriptor_, narrow<off_t>(size)) != 0) throw file_error(name_, "write it");
}

void File::start_sync(std::uint64_t offset, std::uint64_t size) const {
  if (size == 0) return;  // to the kernel, 0 means the whole file
  const int result =
      sync_file_range(descriptor_, narrow<off_t>(offset), narrow<off_t>(size), SYNC_FILE_RANGE_WRITE);
  if (result != 0 && (errno == EIO || errno == ENOSPC || errno == EDQUOT))
    throw file_error(name_, "write it");
}

void File::sync() const {
  if (fsync(descriptor_) != 0) throw file_error(name_, "sync it");
}

void File::drop_cache() const {
  const int cause = posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED);
  if (cause != 0) throw file_error(name_, "drop its cached pages", cause);
}

void File::close() {
  if (descriptor_ >= 0 && ::close(std::exchange(descriptor_, -1)) != 0) throw file_error(name_, "close it");
}

Error changed_error(std::string_view name) {
  return {ErrorKind::changed, name, "changed while it was being read", "wait until nothing writes to it"};
}

std::optional<FileStatus> status_at(int folder, const char* path, int flags, std::string_view name) {
  struct statx found {};
  if (statx(folder, path, flags | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &found) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
    throw file_error(name, "examine it");
  }
  FileStatus status{};
  status.st_dev = makedev(found.stx_dev_major, found.stx_dev_minor);
  status.st_ino = found.stx_ino;
  status.st_mode = found.stx_mode;
  status.st_nlink = found.stx_nlink;
  status.st_uid = found.stx_uid;
  status.st_gid = found.stx_gid;
  status.st_size = narrow<off_t>(found.stx_size);
  status.st_blocks = narrow<blkcnt_t>(found.stx_blocks);
  status.st_mtim = {found.stx_mtime.tv_sec, found.stx_mtime.tv_nsec};
  status.st_ctim = {found.stx_ctime.tv_sec, found.stx_ctime.tv_nsec};
  return status;
}

std::optional<FileStatus> status_of(const Path& path) {
  if (const auto status = status_at(AT_FDCWD, path.c_str(), 0, path.native())) return status;
  refresh_folders_above(AT_FDCWD, path);
  return status_at(AT_FDCWD, path.c_str(), 0, path.native());
}

std::optional<FileStatus> link_status_of(const Path& path) {
  return status_at(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, path.native());
}

std::optional<FileStatus> status_if_reachable(const Path& path) {
  FileStatus status{};
  return stat(path.c_str(), &status) == 0 ? std::optional(status) : std::nullopt;
}

Path resolved_path(const Path& path) {
  std::error_code unreachable;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, unreachable), unreachable);
}

std::vector<std::string> names_in(const Path& folder) {
  std::vector<std::string> names;
  std::error_code fault;
  for (std::filesystem::directory_iterator entry(folder, fault), end; !fault && entry != end;
       entry.increment(fault)) {
    names.push_back(entry->path().filename());
  }
  if (fault) throw file_error(folder.native(), "list it", fault.value());
  return names;
}

std::string first_bytes(const File& file, std::size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(file.read_up_to(0, writable_bytes(bytes)));
  return bytes;
}

std::string_view saved_text(ConstBytes content, std::string_view name) {
  const std::string_view text = text_of(content);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    throw Error(ErrorKind::usage, name, "is UTF-16 text", "save it as UTF-8");
  return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

ConstBytes read_small_file(const Path& path, Bytes buffer, std::string_view what, ExitCode code) {
  std::size_t size = 0;
  try {
    size = File::open(path, O_RDONLY).read_next(buffer);
  } catch (const Error& error) {
    if (error.code() == ExitCode::stopped) throw;
    throw error.with_code(code);
  }
  if (size == buffer.size()) {
    throw Error(ErrorKind::usage, path.native(),
                fmt::format("too large for {}: the limit is {}", what, show_size(size - 1)),
                "check that this is the right file")
        .with_code(code);
  }
  return buffer.first(size);
}

}  // namespace aes_cluster
