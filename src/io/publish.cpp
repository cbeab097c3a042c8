#include "io/publish.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "core/openssl.hpp"
#include "io/file_system.hpp"
#include "io/folder.hpp"
#include "io/time_of_writing.hpp"

namespace aes_cluster {
namespace {

Error name_taken(const Path& target) {
  return {ErrorKind::exists, target.native(), "already exists",
          "choose another name, or replace it with --force"};
}

// Returns 0 or an errno.
int rename_to_free_name(const Path& from, const Path& to, bool may_link) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return 0;
  if (errno == EEXIST) return EEXIST;
  // NFS and Lustre lack RENAME_NOREPLACE, but there link() fails just as surely on a name that is taken.
  if (may_link && try_hard_link(from, to)) {
    static_cast<void>(unlink(from.c_str()));  // the file is published; a second name does no harm
    return 0;
  }
  return rename_if_free(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str());
}

// /dev/stdout and /dev/fd/N are links into /proc. Renaming onto one would send nothing to the descriptor.
bool leads_to_a_descriptor(Path path) {
  constexpr int most_links = 40;  // as in Linux
  for (int links = 0; links < most_links; ++links) {
    if (status_of(folder_of(path)) && is_in_proc(File::open(folder_of(path), O_PATH))) return true;
    std::error_code no_link;
    const Path next = std::filesystem::read_symlink(path, no_link);
    if (no_link) break;
    path = folder_of(path) / next;
  }
  return false;
}

// In a folder with the sticky bit, such as /tmp, only root and the owners may replace a file.
bool is_held_by_sticky_bit(const Path& target, const FileStatus& status) {
  const auto folder = status_of(folder_of(target));
  const uid_t user = geteuid();
  return folder && (folder->st_mode & S_ISVTX) != 0 && user != 0 && user != status.st_uid &&
         user != folder->st_uid;
}

// rclone's cache reports success when a file takes the name of a folder that was removed, and then cannot
// read the file.
void check_survived_renaming(const Path& target) try {
  const auto status = link_status_of(target);
  if (!status || !S_ISREG(status->st_mode) || is_on_local_disk(File::open(folder_of(target), O_PATH))) return;
  static_cast<void>(first_bytes(File::open(target, O_RDONLY), 1));
} catch (const Error& error) {
  if (error.kind() == ErrorKind::permission) return;
  throw error.with_hint("the file system lost it in a rename; keep the input, and choose another --output");
}

}  // namespace

bool name_exists(const Path& path) try {
  return link_status_of(path).has_value();
} catch (const Error& error) {
  if (error.system_cause() != ENAMETOOLONG) throw;
  return false;
}

void check_vacant(const Path& target, bool replace) {
  const auto own = link_status_of(target);
  if (!own) return;
  const auto refuse = [&](std::string_view cause, const char* hint) {
    throw Error(ErrorKind::exists, target.native(), fmt::format("already exists, and {}", cause), hint);
  };
  const auto status = status_of(target);
  if (status && S_ISDIR(status->st_mode))
    refuse("is a directory", "choose another name; not even --force replaces a directory");
  if ((status && !S_ISREG(status->st_mode)) || leads_to_a_descriptor(target))
    refuse("is not a regular file",
           "choose another name; to write to a pipe, a device or a descriptor, redirect --output -");
  if (is_held_by_sticky_bit(target, *own)) refuse("is another user's", "choose another name");
  if (!replace) throw name_taken(target);
}

void publish(const Path& finished, const Path& target, Publishing how) {
  const bool replacing = how.replace && link_status_of(target);
  if (replacing) check_vacant(target, true);
  const int cause = !replacing ? rename_to_free_name(finished, target, how.may_link)
                    : std::rename(finished.c_str(), target.c_str()) == 0 ? 0
                                                                         : errno;
  if (cause == EEXIST && !replacing) throw name_taken(target);
  if (cause != 0) throw file_error(target.native(), "give it its name", cause);
  if (how.reads_back) check_survived_renaming(target);
  if (!how.durable) return;
  try {
    sync_name(target);
  } catch (const Error& error) {
    // A failed job leaves nothing under the name, unless the new file is now the only one.
    const bool withdrawn =
        !replacing && !how.irrevocable && std::rename(target.c_str(), finished.c_str()) == 0;
    throw withdrawn ? error
                    : error.with_hint("the new file is whole, but a crash may yet lose it; keep the input");
  }
}

void write_whole(const Path& target, const Path& temporary, ConstBytes bytes, const Metadata& metadata,
                 Publishing how) {
  File file = File::open(temporary, O_WRONLY | O_CREAT | O_EXCL, target);
  try {
    file.write_at(0, bytes);
    set_metadata(file, metadata);
    if (how.durable) file.sync();
    file.close();
    publish(temporary, target, how);
  } catch (...) {
    std::error_code less_important;
    std::filesystem::remove(temporary, less_important);
    throw;
  }
}

void write_whole(const Path& target, ConstBytes bytes, mode_t mode, Publishing how) {
  write_whole(target, companion_of(target, "new-" + new_id()), bytes,
              {.mode = mode, .modified = time_of_writing({target})}, how);
}

void sync_folder(const File& folder) {
  // These errors come from file systems whose folders need no sync.
  if (fsync(folder.descriptor()) != 0 && errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP)
    throw file_error(folder.name(), "sync the folder");
}

void sync_name(const Path& path) {
  const Path folder = folder_of(path);
  if (faccessat(AT_FDCWD, folder.c_str(), R_OK, AT_EACCESS) == 0)
    return naming(path.native(), [&] { sync_folder(File::open(folder, O_RDONLY | O_DIRECTORY)); });
  // A drop folder, which may be written but not read, cannot be opened. So its whole file system is synced.
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC), path);
  if (file.descriptor() < 0) return sync();
  if (syncfs(file.descriptor()) != 0) throw file_error(path.native(), "sync it");
}

Path companion_of(const Path& output, std::string_view role) {
  constexpr std::size_t longest_plain_name = 200;
  const std::string name = output.filename();
  return output.parent_path() /
         fmt::format("{}.aes_cluster-{}", name.size() <= longest_plain_name ? name : sha256_hex(name), role);
}

std::string new_id() { return fmt::format("{:016x}", random_number()); }

}  // namespace aes_cluster
