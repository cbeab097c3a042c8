#include "io/file_version.hpp"

#include <fmt/core.h>

#include <array>
#include <chrono>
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

void check_ends_at(const File& file, std::uint64_t size) {
  std::array<std::uint8_t, 1> beyond{};
  if (file.read_up_to(size, beyond) == 0) return;
  throw Error(ErrorKind::changed, file.name(),
              "changed while it was being read, or is longer than its stated size",
              "wait until nothing writes to it; if its size is always wrong, encrypt a copy made with cat");
}

}  // namespace aes_cluster
