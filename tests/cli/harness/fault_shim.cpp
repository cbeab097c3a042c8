// Preloaded into the program, this makes its file I/O fail, crawl or stop. FAULT holds NAME=VALUE words.
//
// The calls that it watches:
//   call=read|write|sync   pread and preadv; pwrite and pwritev; fsync and fdatasync
//                          Populating a mapping for reading counts as a read, once the pages are there.
//   call=finalize          MPI_Finalize, as it returns
//   file=TEXT              on files whose path contains TEXT; a final $ matches the path's end
//   covering=OFFSET        those that touch this byte of the file, as at a bad sector
//   rank=N                 in that MPI rank alone
// What happens to all of them:
//   delay=MS               each takes that long, one at a time, whatever the number of threads
//   tally=PATH             each appends its length to that file
//   places=PATH            each appends a line to that file: its rank, offset, length and file
// What happens once this process has moved after=BYTES in them and the file when=PATH, if given, exists:
//   errno=N                every call fails
//   short=N                every call moves at most N bytes
//   signal=N               the process sends itself the signal, once
//   hold=PATH              the file is made, and every call waits until the test removes it

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>
#include <string>

namespace {

class Fault {
 public:
  Fault() {
    const char* const text = std::getenv("FAULT");
    std::istringstream words(text != nullptr ? text : "");
    for (std::string word; words >> word;) {
      settings_[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
    }
    for (const char* variable : {"PMIX_RANK", "PMI_RANK"}) {
      if (const char* const rank = std::getenv(variable)) rank_ = rank;
    }
    if (has("rank") && text_of("rank") != rank_) settings_.clear();
  }

  // False if the call must fail. May shorten `length`.
  bool admit(const char* call, int file, std::size_t& length, off_t offset = 0) {
    return text_of("call") != call || admit(path_of(file), length, offset);
  }

  bool admit_pages(const void* address, std::size_t& length) {
    if (text_of("call") != "read") return true;
    const auto [path, offset] = place_mapped_at(address);
    return admit(path, length, has("covering") ? offset : 0);
  }

 private:
  bool admit(const std::string& path, std::size_t& length, off_t offset) {
    if ((path + "$").find(text_of("file")) == std::string::npos) return true;
    const auto start = static_cast<std::size_t>(offset);
    if (has("covering") && (number("covering") < start || number("covering") >= start + length)) return true;
    const std::lock_guard lock(mutex_);
    usleep(static_cast<useconds_t>(1000 * number("delay")));
    if (moved_ >= number("after") && (!has("when") || access(text_of("when").c_str(), F_OK) == 0)) {
      if (has("errno")) {
        errno = static_cast<int>(number("errno"));
        return false;
      }
      if (has("short")) length = std::min(length, number("short"));
      if (!struck_) strike();
    }
    moved_ += length;
    if (has("tally")) append(text_of("tally"), std::to_string(length) + "\n");
    if (has("places")) {
      append(text_of("places"),
             rank_ + " " + std::to_string(offset) + " " + std::to_string(length) + " " + path + "\n");
    }
    return true;
  }

  [[nodiscard]] bool has(const char* name) const { return settings_.contains(name); }
  [[nodiscard]] std::string text_of(const char* name) const { return has(name) ? settings_.at(name) : ""; }
  [[nodiscard]] std::size_t number(const char* name) const {
    return has(name) ? std::stoul(text_of(name)) : 0;
  }

  static std::string path_of(int file) {
    std::string path(4096, '\0');
    const ssize_t size =
        readlink(("/proc/self/fd/" + std::to_string(file)).c_str(), path.data(), path.size());
    path.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
    return path;
  }

  // The file, and the offset in it.
  static std::pair<std::string, off_t> place_mapped_at(const void* address) {
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
      std::uintptr_t begin = 0;
      std::uintptr_t end = 0;
      std::uintptr_t offset = 0;
      char dash = 0;
      std::string permissions;
      std::istringstream(line) >> std::hex >> begin >> dash >> end >> permissions >> offset;
      const auto at = reinterpret_cast<std::uintptr_t>(address);
      if (at < end)
        return {line.substr(std::min(line.find('/'), line.size())), static_cast<off_t>(offset + at - begin)};
    }
    return {};
  }

  static void append(const std::string& path, const std::string& line) {
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (write(file, line.data(), line.size()) < 0) std::abort();
    close(file);
  }

  void strike() {
    struck_ = true;
    if (has("signal")) kill(getpid(), static_cast<int>(number("signal")));
    if (!has("hold")) return;
    append(text_of("hold"), "held\n");
    while (access(text_of("hold").c_str(), F_OK) == 0) usleep(1000);
  }

  std::map<std::string, std::string> settings_;
  std::string rank_ = "0";
  std::mutex mutex_;
  std::size_t moved_ = 0;
  bool struck_ = false;
};

// Never destroyed: other threads may still be doing I/O while the process exits.
Fault& fault() {
  static auto* const only = new Fault;
  return *only;
}

template <typename Buffer>
ssize_t transfer(const char* call, const char* real, int file, Buffer data, std::size_t length,
                 off_t offset) {
  const auto next = reinterpret_cast<ssize_t (*)(int, Buffer, std::size_t, off_t)>(dlsym(RTLD_NEXT, real));
  return fault().admit(call, file, length, offset) ? next(file, data, length, offset) : -1;
}

// A vector call, as one plain call for each piece.
template <typename Call>
ssize_t transfer_pieces(Call call, int file, const iovec* pieces, int count, off_t offset) {
  ssize_t total = 0;
  for (const iovec* piece = pieces; piece != pieces + count; ++piece) {
    const ssize_t moved = call(file, piece->iov_base, piece->iov_len, offset + total);
    if (moved < 0) return total > 0 ? total : moved;
    total += moved;
    if (static_cast<std::size_t>(moved) < piece->iov_len) break;
  }
  return total;
}

int synchronise(const char* real, int file) {
  std::size_t length = 1;
  return fault().admit("sync", file, length) ? reinterpret_cast<int (*)(int)>(dlsym(RTLD_NEXT, real))(file)
                                             : -1;
}

}  // namespace

extern "C" {
ssize_t pread(int file, void* data, size_t length, off_t offset) {
  return transfer("read", "pread", file, data, length, offset);
}
ssize_t pwrite(int file, const void* data, size_t length, off_t offset) {
  return transfer("write", "pwrite", file, data, length, offset);
}
ssize_t pread64(int file, void* data, size_t length, off64_t offset) {
  return pread(file, data, length, offset);
}
ssize_t pwrite64(int file, const void* data, size_t length, off64_t offset) {
  return pwrite(file, data, length, offset);
}
ssize_t preadv(int file, const iovec* pieces, int count, off_t offset) {
  return transfer_pieces(pread, file, pieces, count, offset);
}
ssize_t pwritev(int file, const iovec* pieces, int count, off_t offset) {
  return transfer_pieces(pwrite, file, pieces, count, offset);
}
int madvise(void* address, size_t length, int advice) {
  constexpr int populate_read = 22;  // MADV_POPULATE_READ
  const auto result = static_cast<int>(syscall(SYS_madvise, address, length, advice));
  if (result != 0 || advice != populate_read) return result;
  std::size_t admitted = length;
  if (fault().admit_pages(address, admitted) && admitted == length) return 0;
  errno = EFAULT;
  return -1;
}
int fsync(int file) { return synchronise("fsync", file); }
int fdatasync(int file) { return synchronise("fdatasync", file); }
int MPI_Finalize() {
  const int result = reinterpret_cast<int (*)()>(dlsym(RTLD_NEXT, "MPI_Finalize"))();
  std::size_t length = 0;
  fault().admit("finalize", -1, length);
  return result;
}
}
