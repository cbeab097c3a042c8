#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "core/bytes.hpp"
#include "core/error.hpp"

namespace aes_cluster {

using Path = std::filesystem::path;
using FileStatus = struct stat;

// An open descriptor, and the name by which errors call it. Every call moves all its bytes or throws.
class File {
 public:
  // Called now and then while a pipe has nothing to read. It throws to give up.
  using WhileWaiting = std::function<void()>;

  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  File(File&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}
  File& operator=(File&& other) noexcept;
  ~File();

  // A file that this creates has mode 0600. Opening a named pipe does not wait for its other end.
  static File open_at(int folder, const char* path, int flags, std::string name);
  static File open(const Path& path, int flags, std::string name) {
    return open_at(AT_FDCWD, path.c_str(), flags, std::move(name));
  }
  static File open(const Path& path, int flags) { return open(path, flags, path); }
  static File duplicate(int descriptor, std::string name);

  // Fewer bytes than asked for only at the end of the file.
  [[nodiscard]] std::size_t read_up_to(std::uint64_t offset, Bytes bytes) const;
  [[nodiscard]] std::size_t read_next(Bytes bytes, const WhileWaiting& while_waiting) const;
  // The same, but it throws if a stop signal comes while it waits.
  [[nodiscard]] std::size_t read_next(Bytes bytes) const;
  // The end of the file is an error here: it has shrunk.
  void read_at(std::uint64_t offset, Bytes bytes) const;

  void write_at(std::uint64_t offset, ConstBytes bytes) const;
  void write_next(ConstBytes bytes) const;

  // Asks the storage itself, since network and FUSE file systems cache sizes and times.
  [[nodiscard]] FileStatus status() const;
  void resize(std::uint64_t size) const;
  // Starts writing these bytes to the disk, without waiting, so that a later sync has less to do.
  void start_sync(std::uint64_t offset, std::uint64_t size) const;
  void sync() const;
  // Makes later reads come from the storage itself.
  void drop_cache() const;
  void close();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  // A path that leads to this very file, whatever has become of its name.
  [[nodiscard]] std::string descriptor_path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }
  [[nodiscard]] int access_mode() const;  // O_RDONLY, O_WRONLY or O_RDWR
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  [[nodiscard]] bool ready(short events) const;

  int descriptor_;
  std::string name_;
};

Error changed_error(std::string_view name);

// These return nothing if there is no such name. `flags` are those of fstatat.
std::optional<FileStatus> status_at(int folder, const char* path, int flags, std::string_view name);
std::optional<FileStatus> status_of(const Path& path);
std::optional<FileStatus> link_status_of(const Path& path);
// This may answer from a cache, and returns nothing after any fault.
std::optional<FileStatus> status_if_reachable(const Path& path);

// Absolute, with the links followed in as much of it as exists. Empty if they cannot be.
Path resolved_path(const Path& path);

inline bool same_file(const FileStatus& a, const FileStatus& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

inline std::uint64_t size_of(const FileStatus& status) { return narrow<std::uint64_t>(status.st_size); }

inline Path folder_of(const Path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

// "-" stands for standard input or output.
inline bool is_standard(const Path& path) { return path == "-"; }
inline bool is_standard_input(const Path& path) {
  return is_standard(path) || path == "/dev/stdin" || path == "/dev/fd/0" || path == "/proc/self/fd/0";
}

std::vector<std::string> names_in(const Path& folder);

// Reads all of a file, which may be a pipe, into `buffer`. One that fills the buffer is refused as too large
// for `what`, such as "a key file". Every failure has the exit code `code`.
ConstBytes read_small_file(const Path& path, Bytes buffer, std::string_view what, ExitCode code);

// A text file's content without its byte-order mark. UTF-16 is refused.
std::string_view saved_text(ConstBytes content, std::string_view name);

// Fewer than `count` if the file is shorter.
std::string first_bytes(const File& file, std::size_t count);

}  // namespace aes_cluster
