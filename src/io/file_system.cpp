#include "io/file_system.hpp"

#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>

namespace aes_cluster {
namespace {

bool is_on(const File& file, std::initializer_list<std::uint32_t> kinds) {
  struct statfs status {};
  if (fstatfs(file.descriptor(), &status) != 0) throw file_error(file.name(), "examine its file system");
  return std::ranges::count(kinds, static_cast<std::uint32_t>(status.f_type)) != 0;
}

}  // namespace

bool is_in_memory(const File& file) { return is_on(file, {TMPFS_MAGIC, RAMFS_MAGIC}); }

bool is_on_local_disk(const File& file) {
  return is_on_volatile_storage(file) || is_on(file, {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC});
}

bool is_on_volatile_storage(const File& file) {
  return is_in_memory(file) || is_on(file, {OVERLAYFS_SUPER_MAGIC});
}

bool is_in_proc(const File& file) { return is_on(file, {PROC_SUPER_MAGIC}); }

std::string boot_id() {
  std::array<std::uint8_t, 64> buffer{};
  const std::string_view line =
      text_of(read_small_file("/proc/sys/kernel/random/boot_id", buffer, "an ID", ExitCode::failure));
  return std::string(line.substr(0, line.find('\n')));
}

}  // namespace aes_cluster
