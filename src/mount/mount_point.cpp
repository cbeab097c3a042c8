#include "mount/mount_point.hpp"

#include <fmt/core.h>
#include <mntent.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#include <climits>

#include "archive/tree_member.hpp"
#include "io/subprocess.hpp"
#include "mount/session.hpp"

namespace aes_cluster {
namespace {

bool is_of_a_dead_mount(int cause) { return cause == ENOTCONN || cause == ECONNABORTED; }

std::size_t count_own_mounts(const Path& place) {
  const char* const table_name = "/proc/self/mounts";
  const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent(table_name, "re"), endmntent);
  if (!table) throw file_error(table_name, "open it");
  std::vector<char> line(std::size_t{8} * PATH_MAX);
  std::size_t count = 0;
  for (mntent mount{}; getmntent_r(table.get(), &mount, line.data(), narrow<int>(line.size())) != nullptr;)
    count += place.native() == mount.mnt_dir && mount_type == mount.mnt_type ? 1U : 0U;
  return count;
}

// Only root may do it without help.
void detach(const Path& place) {
  if (umount2(place.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) == 0 || errno == EINVAL)
    return;  // or it has just gone
  if (errno != EPERM) throw file_error(place.native(), "unmount it");
  std::string said;
  if (run_program({"fusermount3", "-u", "-z", "--", place}, {MemoryFile()},
                  [&](std::string_view line) { said = line; }))
    return;
  throw Error(ErrorKind::failure, place.native(), "cannot unmount it: " + said, "choose another --at");
}

}  // namespace

Path resolve_mount_point(const Path& folder) {
  std::error_code fault;
  Path place = std::filesystem::canonical(folder, fault);
  if (fault == std::errc::no_such_file_or_directory) {
    check_outside_trees(folder, nullptr);
    // Other tasks, and other nodes, create it at the same time, and may have mounted there already.
    std::error_code refusal;
    std::filesystem::create_directories(folder, refusal);
    place = std::filesystem::canonical(folder, fault);
    if (fault && refusal && !is_of_a_dead_mount(fault.value()))
      throw file_error(folder.native(), "create it", refusal.value());
  }
  if (is_of_a_dead_mount(fault.value())) {
    const Path named = folder.has_filename() ? folder : folder.parent_path();
    place = std::filesystem::canonical(folder_of(named), fault) / named.filename();
  }
  if (fault) throw file_error(folder.native(), "open it", fault.value());
  return place;
}

// The kernel keeps the answers to most questions, but not to this one.
bool has_dead_mount(const Path& place) {
  struct statfs totals {};
  return statfs(place.c_str(), &totals) != 0 && is_of_a_dead_mount(errno) && count_own_mounts(place) != 0;
}

void clear_dead_mounts(const Path& place) {
  for (std::size_t left = count_own_mounts(place); left > 0 && has_dead_mount(place); --left) detach(place);
}

void unmount(const Path& place) {
  if (count_own_mounts(place) != 0) detach(place);
}

void check_is_free(const Path& place) {
  if (count_own_mounts(place) != 0)
    throw Error(ErrorKind::busy, place.native(), "something else is mounted there", "choose another --at");
  if (!names_in(place).empty())
    throw Error(ErrorKind::exists, place.native(), "is not empty, and a mount would hide what it holds",
                "give --at an empty folder, or a new name");
}

}  // namespace aes_cluster
