#include "io/file_system.hpp"

#include <fmt/core.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/uio.h>
#include <sys/vfs.h>

#include <algorithm>
#include <memory>

#include "core/trace.hpp"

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

bool may_be_shared(const Path& path) try {
  return !is_on_local_disk(File::open(folder_of(path), O_PATH));
} catch (const Error&) {
  return folder_of(path) != path && may_be_shared(folder_of(path));
}

bool is_on_volatile_storage(const File& file) {
  return is_in_memory(file) || is_on(file, {OVERLAYFS_SUPER_MAGIC});
}

bool is_in_proc(const File& file) { return is_on(file, {PROC_SUPER_MAGIC}); }

bool is_mount_point(int folder, const std::string& path, std::string_view name) {
  struct statx found {};
  if (statx(folder, path.c_str(), 0, 0, &found) != 0) throw file_error(name, "examine it");
  if ((found.stx_attributes_mask & STATX_ATTR_MOUNT_ROOT) != 0)
    return (found.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
  // Linux before 5.8 does not say, and a bind mount within one file system cannot be told there.
  const auto own = status_at(folder, path.c_str(), 0, name);
  const auto above = status_at(folder, (path + "/..").c_str(), 0, name);
  return own && above && own->st_dev != above->st_dev;
}

// mincore would be simpler, but it calls every page cached unless the user owns the file or may write to it.
bool is_mostly_uncached(const File& file) {
  constexpr std::uint64_t samples = 16;
  const std::uint64_t stride = size_of(file.status()) / samples;
  if (stride == 0) return false;
  // Sampling a page brings it into the cache, so the next look must be at other pages.
  const std::uint64_t first = now_ns() % stride;
  std::uint64_t uncached = 0;
  for (std::uint64_t i = 0; i < samples; ++i) {
    char byte = 0;
    const iovec into{&byte, 1};
    if (preadv2(file.descriptor(), &into, 1, narrow<off_t>(first + i * stride), RWF_NOWAIT) < 0 &&
        errno == EAGAIN)
      ++uncached;
  }
  return uncached > samples / 2;
}

bool can_map_for_free(const File& file) {
  const FileStatus status = file.status();
  return !is_on_volatile_storage(file) || status.st_blocks * S_BLKSIZE >= status.st_size;
}

void reserve_blocks(const File& file) {
  const off_t size = file.status().st_size;
  if (size == 0 || is_in_memory(file) || fallocate(file.descriptor(), 0, 0, size) == 0) return;
  if (errno != EOPNOTSUPP && errno != ENOSYS && errno != EINTR) throw file_error(file.name(), "write it");
}

std::string file_system_of(const Path& path) {
  if (path.empty()) return "";
  std::error_code unreachable;
  if (is_standard(path) || std::filesystem::is_fifo(path, unreachable)) return "pipe";
  const std::string place = resolved_path(path) / "";
  const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent("/proc/self/mounts", "re"), endmntent);
  // The deepest mount that holds the path counts, and of those on one place the last.
  std::string found;
  std::size_t depth = 0;
  mntent mount{};
  std::vector<char> line(64 * kib);
  while (table && getmntent_r(table.get(), &mount, line.data(), narrow<int>(line.size())) != nullptr) {
    const std::string folder = Path(mount.mnt_dir) / "";
    if (!place.starts_with(folder) || folder.size() < depth) continue;
    depth = folder.size();
    found = fmt::format("{} on {}", mount.mnt_type, mount.mnt_dir);
  }
  return found;
}

std::string boot_id() {
  std::array<std::uint8_t, 64> buffer{};
  const std::string_view line =
      text_of(read_small_file("/proc/sys/kernel/random/boot_id", buffer, "an ID", ExitCode::failure));
  return std::string(line.substr(0, line.find('\n')));
}

}  // namespace aes_cluster
