#include "io/file_version.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <thread>

#include "io/file_system.hpp"

namespace aes_cluster {

std::string stamp_of(const FileStatus& status) {
  return fmt::format("{} {} {}.{} {}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

FileIdentity FileIdentity::of(const File& file) {
  const FileStatus status = file.status();
  return {stamp_of(status), is_on_local_disk(file) ? fmt::format("{} {}", status.st_dev, boot_id()) : ""};
}

bool FileIdentity::matches(std::string_view other) const {
  const std::size_t line_end = other.find('\n');
  const std::string_view other_place = other.substr(line_end + 1);
  return stamp == other.substr(0, line_end) && (place.empty() || other_place.empty() || place == other_place);
}

Error open_for_writing_error(std::string_view name) {
  return {ErrorKind::changed, name, "is open for writing, and may have changed while it was being read",
          "wait until it is closed"};
}

// A read lease is granted only while there is no writer. NFS refuses leases for other reasons too.
bool has_writer(const File& file) {
  // A writer that comes meanwhile is announced by a signal. The usual one would end a caller of the library.
  if (fcntl(file.descriptor(), F_SETSIG, SIGURG) != 0) return false;
  if (fcntl(file.descriptor(), F_SETLEASE, F_RDLCK) != 0) return errno == EAGAIN && is_on_local_disk(file);
  if (fcntl(file.descriptor(), F_SETLEASE, F_UNLCK) != 0) throw file_error(file.name(), "release its lease");
  return false;
}

void wait_until_changes_show(timespec modified, timespec changed) {
  if (modified.tv_nsec != 0 || changed.tv_nsec != 0) return;
  constexpr std::time_t coarsest_seconds = 2;
  for (const std::time_t time : {modified.tv_sec, changed.tv_sec}) {
    const std::time_t now = std::time(nullptr);
    if (time > now - coarsest_seconds && time <= now + coarsest_seconds)
      std::this_thread::sleep_for(std::chrono::seconds(time + coarsest_seconds - now));
  }
}

RedirectedFile::RedirectedFile(const File& file) : file_(file), seen_(file.status()) {
  const off_t start = lseek(file.descriptor(), 0, SEEK_CUR);
  if (start < 0) throw file_error(file.name(), "find the position in it");
  read_.begin = read_.end = narrow<std::uint64_t>(start);
  wait_until_changes_show(seen_.st_mtim, seen_.st_ctim);
  if (has_writer(file)) digest_.emplace();
}

void RedirectedFile::note(ConstBytes bytes) {
  read_.end += bytes.size();
  if (digest_) digest_->add(bytes);
}

bool RedirectedFile::has_changed() {
  FileStatus now = file_.status();
  if (now.st_nlink != seen_.st_nlink) now.st_ctim = seen_.st_ctim;  // a temporary file may lose its name
  if (stamp_of(now) != stamp_of(seen_)) return true;
  if (!digest_) return false;
  Sha256 again;
  std::vector<std::uint8_t> buffer(mib);
  for (std::uint64_t offset = read_.begin; offset < read_.end; offset += mib) {
    const Bytes piece = Bytes(buffer).first(std::min(mib, read_.end - offset));
    again.add(piece.first(file_.read_up_to(offset, piece)));
  }
  return again.finish() != digest_->finish();
}

void check_ends_at(const File& file, std::uint64_t size) {
  std::array<std::uint8_t, 1> beyond{};
  if (file.read_up_to(size, beyond) == 0) return;
  throw Error(ErrorKind::changed, file.name(),
              "changed while it was being read, or is longer than its stated size",
              "wait until nothing writes to it; if its size is always wrong, encrypt a copy made with cat");
}

}  // namespace aes_cluster
