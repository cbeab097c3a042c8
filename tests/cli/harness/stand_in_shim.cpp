// Preloaded into the program, this makes the folder STAND_IN_FOLDER act as a network file system. STAND_IN
// holds words that say how:
//
//   flock=N           flock and fcntl's locks fail with that errno; with 0 they succeed and lock nothing,
//                     which is how another node's local lock looks
//   mandatory-flock   a file under an exclusive flock cannot be read or written
//   no-rename-flags   renameat2 takes no flags
//   no-rename=N       every rename fails with that errno
//   no-folder-rename  a folder that holds anything cannot be renamed
//   no-replace        no rename replaces anything
//   no-folder-replace no rename replaces a folder, even an empty one
//   no-open-rename    a file that this process has open cannot be renamed or replaced, nor can its folders
//   link-is-symlink   link makes a symbolic link
//   no-links          there are neither hard nor symbolic links
//   no-permissions    permissions and groups cannot be set
//   no-direct-open    no file can be opened with O_DIRECT
//   no-direct-io      it can, but reading and writing it then fail with EINVAL
//   false-holes       SEEK_DATA finds no data in any file, as it has happened on GPFS
//   missing=NAME      that name cannot be opened or examined until its folder has been examined afresh, as
//                     on an NFS client that looked for it before another host created it
//   late-create=NAME  another host creates that file just after we looked for it, so our O_CREAT fails with
//                     EEXIST, as it can on FUSE
//   boot-id=PATH      the kernel's boot ID is read from that file, as if this were another host

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <sstream>
#include <string>

#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

// What follows the = of a word in STAND_IN.
std::optional<std::string> setting(const std::string& name) {
  std::istringstream words(variable("STAND_IN"));
  for (std::string word; words >> word;) {
    if ((word + "=").starts_with(name + "=")) return word.substr(word.find('=') + 1);
  }
  return std::nullopt;
}

std::string link_of(int file) { return "/proc/self/fd/" + std::to_string(file); }

fs::path path_of(int file) {
  std::error_code closed;
  return fs::read_symlink(file == AT_FDCWD ? "/proc/self/cwd" : link_of(file), closed);
}

fs::path path_of(int folder, const char* name) { return (path_of(folder) / name).lexically_normal(); }

bool is_within(const fs::path& path, const std::string& folder) {
  return (path.native() + "/").starts_with(folder + "/");
}

// The shell and the tools around the program see the folder as it really is.
bool stands_in_for(const fs::path& path) {
  return std::string_view(program_invocation_short_name) == "aes_cluster" &&
         is_within(path, variable("STAND_IN_FOLDER"));
}

bool has(const char* word, const fs::path& path) { return stands_in_for(path) && setting(word); }

int fail(int cause) {
  errno = cause;
  return cause == 0 ? 0 : -1;
}

bool is_open(const fs::path& path) {
  for (const auto& entry : fs::directory_iterator("/proc/self/fd")) {
    std::error_code closed;
    if (entry.is_regular_file(closed) && is_within(fs::read_symlink(entry, closed), path)) return true;
  }
  return false;
}

int rename_refusal(const fs::path& from, const fs::path& to, unsigned flags) {
  if (flags != 0 && has("no-rename-flags", to)) return EINVAL;
  if (has("no-rename", to)) return std::stoi(*setting("no-rename"));
  if (has("no-folder-rename", to) && fs::is_directory(from) && !fs::is_empty(from)) return EXDEV;
  if (has("no-replace", to) && fs::exists(to)) return EEXIST;
  if (has("no-folder-replace", to) && fs::is_directory(to)) return EEXIST;
  return has("no-open-rename", to) && (is_open(from) || is_open(to)) ? EACCES : 0;
}

bool is_locked_against_io(int file) {
  if (!has("mandatory-flock", path_of(file))) return false;
  const int other = open(link_of(file).c_str(), O_RDONLY | O_CLOEXEC);
  const bool locked = other >= 0 && REAL(flock)(other, LOCK_SH | LOCK_NB) != 0;
  close(other);
  return locked;
}

bool refuses_direct_io(int file) {
  return (fcntl(file, F_GETFL) & O_DIRECT) != 0 && has("no-direct-io", path_of(file));
}

std::atomic<bool> folder_is_fresh = false;

bool seems_missing(const fs::path& path) {
  return !folder_is_fresh && has("missing", path) && path.filename() == *setting("missing");
}

}  // namespace

extern "C" {

int statx(int folder, const char* name, int flags, unsigned mask, struct statx* status) {
  const fs::path path = path_of(folder, name);
  if (seems_missing(path)) return fail(ENOENT);
  if ((flags & AT_STATX_FORCE_SYNC) != 0 && path / "" == fs::path(variable("STAND_IN_FOLDER")) / "")
    folder_is_fresh = true;
  return REAL(statx)(folder, name, flags, mask, status);
}

int fstatfs(int file, struct statfs* status) {
  const int result = REAL(fstatfs)(file, status);
  if (result == 0 && stands_in_for(path_of(file))) status->f_type = FUSE_SUPER_MAGIC;
  return result;
}

int flock(int file, int operation) {
  return has("flock", path_of(file)) ? fail(std::stoi(*setting("flock"))) : REAL(flock)(file, operation);
}

int fcntl(int file, int command, ...) {
  va_list rest;
  va_start(rest, command);
  void* const argument = va_arg(rest, void*);
  va_end(rest);
  if ((command == F_SETLK || command == F_SETLKW) && has("flock", path_of(file)))
    return fail(std::stoi(*setting("flock")));
  return REAL(fcntl)(file, command, argument);
}

int openat(int folder, const char* name, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = va_arg(rest, mode_t);
  va_end(rest);
  if (seems_missing(path_of(folder, name))) return fail(ENOENT);
  const fs::path path = path_of(folder, name);
  if ((flags & O_CREAT) != 0 && has("late-create", path) && path.filename() == *setting("late-create")) {
    const int theirs = REAL(openat)(folder, name, O_WRONLY | O_CREAT | O_EXCL, mode);
    if (theirs >= 0 && close(theirs) == 0) return fail(EEXIST);
  }
  std::error_code absent;
  if ((flags & O_DIRECT) != 0 && has("no-direct-open", fs::canonical(path, absent))) return fail(EINVAL);
  const auto other = std::string_view(name).ends_with("/boot_id") ? setting("boot-id") : std::nullopt;
  return REAL(openat)(folder, other ? other->c_str() : name, flags, mode);
}

off_t lseek(int file, off_t offset, int whence) {
  return whence == SEEK_DATA && has("false-holes", path_of(file)) ? fail(ENXIO)
                                                                  : REAL(lseek)(file, offset, whence);
}

ssize_t pread(int file, void* data, size_t length, off_t offset) {
  return is_locked_against_io(file) ? fail(EACCES) : REAL(pread)(file, data, length, offset);
}

ssize_t pwrite(int file, const void* data, size_t length, off_t offset) {
  return is_locked_against_io(file) ? fail(EACCES) : REAL(pwrite)(file, data, length, offset);
}

ssize_t preadv(int file, const iovec* pieces, int count, off_t offset) {
  return refuses_direct_io(file) ? fail(EINVAL) : REAL(preadv)(file, pieces, count, offset);
}

ssize_t pwritev(int file, const iovec* pieces, int count, off_t offset) {
  return refuses_direct_io(file) ? fail(EINVAL) : REAL(pwritev)(file, pieces, count, offset);
}

int renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) {
  const int cause = rename_refusal(path_of(from_folder, from), path_of(to_folder, to), flags);
  return cause != 0 ? fail(cause) : REAL(renameat2)(from_folder, from, to_folder, to, flags);
}

int renameat(int from_folder, const char* from, int to_folder, const char* to) {
  return renameat2(from_folder, from, to_folder, to, 0);
}

int rename(const char* from, const char* to) { return renameat(AT_FDCWD, from, AT_FDCWD, to); }

int link(const char* from, const char* to) {
  if (has("no-links", path_of(AT_FDCWD, to))) return fail(EOPNOTSUPP);
  return has("link-is-symlink", path_of(AT_FDCWD, to)) ? symlink(path_of(AT_FDCWD, from).c_str(), to)
                                                       : REAL(link)(from, to);
}

int symlinkat(const char* target, int folder, const char* name) {
  return has("no-links", path_of(folder, name)) ? fail(EOPNOTSUPP) : REAL(symlinkat)(target, folder, name);
}

int fchmod(int file, mode_t mode) {
  return has("no-permissions", path_of(file)) ? fail(EPERM) : REAL(fchmod)(file, mode);
}

int fchown(int file, uid_t owner, gid_t group) {
  return has("no-permissions", path_of(file)) ? fail(EPERM) : REAL(fchown)(file, owner, group);
}
}
