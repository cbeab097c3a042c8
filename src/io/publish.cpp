#include "io/publish.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "core/openssl.hpp"

namespace aes_cluster {
namespace {

// NFS and Lustre lack RENAME_NOREPLACE, but link and mkdir fail just as surely on a name that is taken.
int rename_to_free_name(const Path& from, const Path& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return 0;
  if (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP) return -1;
  if (const auto status = link_status_of(from); status && S_ISDIR(status->st_mode)) {
    return mkdir(to.c_str(), 0700) == 0 ? std::rename(from.c_str(), to.c_str()) : -1;
  }
  return link(from.c_str(), to.c_str()) == 0 ? unlink(from.c_str()) : -1;
}

}  // namespace

void check_vacant(const Path& target, bool replace) {
  if (!link_status_of(target)) return;
  const auto status = status_of(target);
  if (status && S_ISDIR(status->st_mode)) {
    throw Error(ExitCode::failure, fmt::format("{}: already exists, and is a directory", target.native()),
                "choose another name; not even --force replaces a directory");
  }
  if (status && !S_ISREG(status->st_mode)) {
    throw Error(ExitCode::failure,
                fmt::format("{}: already exists, and is not a regular file", target.native()),
                "choose another name; to write to a pipe or a device, redirect --output -");
  }
  if (!replace) throw NameTaken(target);
}

void publish(const Path& finished, const Path& target, Publishing how) {
  const bool replacing = how.replace && link_status_of(target);
  if (replacing) check_vacant(target, true);
  if ((replacing ? std::rename(finished.c_str(), target.c_str()) : rename_to_free_name(finished, target)) !=
      0) {
    if (errno == EEXIST) throw NameTaken(target);
    throw file_error(target.native(), "create it");
  }
  if (!how.durable) return;
  try {
    sync_folder(folder_of(target));
  } catch (const Error& error) {
    // A failed job leaves nothing under the name, unless the new file is now the only one.
    const bool withdrawn =
        !replacing && !how.irrevocable && std::rename(target.c_str(), finished.c_str()) == 0;
    throw Error(
        error.code(), fmt::format("{}: its folder {}", target.native(), error.what()),
        withdrawn ? error.hint() : "the new file is whole, but a crash may yet lose it; keep the input");
  }
}

void write_whole(const Path& target, const Path& temporary, ConstBytes bytes, mode_t mode, Publishing how) {
  File file = File::open(temporary, O_WRONLY | O_CREAT | O_EXCL, target);
  try {
    file.write_at(0, bytes);
    file.set_metadata({.mode = mode});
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
  write_whole(target, companion_of(target, "new-" + new_id()), bytes, mode, how);
}

void sync_folder(const File& folder) {
  // EINVAL comes from a file system whose folders need no sync.
  if (fsync(folder.descriptor()) != 0 && errno != EINVAL) throw file_error(folder.name(), "sync it");
}

void sync_folder(const Path& folder) { sync_folder(File::open(folder, O_RDONLY | O_DIRECTORY)); }

Path companion_of(const Path& output, std::string_view role) {
  constexpr std::size_t longest_plain_name = 200;
  const std::string name = output.filename();
  return output.parent_path() /
         fmt::format("{}.aes_cluster-{}", name.size() <= longest_plain_name ? name : sha256_hex(name), role);
}

std::string new_id() { return fmt::format("{:016x}", random_number()); }

}  // namespace aes_cluster
