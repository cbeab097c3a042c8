#include "io/folder.hpp"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <memory>
#include <variant>

#include "core/parallel.hpp"

namespace aes_cluster {
namespace {

const char* relative(const std::string& path) { return path.empty() ? "." : path.c_str(); }

void open_up(int folder, const char* path, const FileStatus& status, const std::string& name) {
  if ((status.st_mode & 0700) == 0700 || fchmodat(folder, path, (status.st_mode & 07777) | 0700, 0) == 0)
    return;
  throw file_error(name, "write in it");
}

}  // namespace

std::string Folder::name_of(std::string_view path) const {
  std::string name = file_.name();
  if (!path.empty() && !name.ends_with('/')) name += '/';
  return name.append(path);
}

File Folder::open(const std::string& path, int flags) const {
  return File::open_at(file_.descriptor(), relative(path), flags | link_flag(), name_of(path));
}

File Folder::open_as_owner(const std::string& path, int flags) const try {
  return open(path, flags);
} catch (const Error& error) {
  const auto status = error.system_cause() == EACCES ? status_of(path) : std::nullopt;
  const mode_t mode = status ? status->st_mode & 07777 : 0;
  if (!status || fchmodat(file_.descriptor(), relative(path), mode | 0600, 0) != 0) throw;
  File file = open(path, flags);
  if (fchmod(file.descriptor(), mode) != 0) throw file_error(file.name(), "set its permissions");
  return file;
}

std::optional<FileStatus> Folder::status_of(const std::string& path) const {
  if (follows_links_) {
    if (const auto target = status_at(file_.descriptor(), relative(path), 0, name_of(path))) return target;
  }
  return status_at(file_.descriptor(), relative(path), AT_SYMLINK_NOFOLLOW, name_of(path));
}

std::string Folder::read_link(const std::string& path) const {
  std::string target(PATH_MAX, '\0');
  const ssize_t size = readlinkat(file_.descriptor(), path.c_str(), target.data(), target.size());
  if (const int cause = errno; size < 0) throw file_error(name_of(path), "read the link", cause);
  return target.substr(0, static_cast<std::size_t>(size));
}

std::vector<std::string> Folder::list(const std::string& path) const {
  const int descriptor =
      openat(file_.descriptor(), relative(path), O_RDONLY | O_DIRECTORY | link_flag() | O_CLOEXEC);
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(descriptor < 0 ? nullptr : fdopendir(descriptor),
                                                   closedir);
  if (const int cause = errno; !stream) {
    if (descriptor >= 0) close(descriptor);
    throw file_error(name_of(path), "list it", cause);
  }
  std::vector<std::string> names;
  for (const dirent* entry = nullptr; errno = 0, (entry = readdir(stream.get())) != nullptr;) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..")
      names.push_back(std::string(path).append(path.empty() ? "" : "/").append(name));
  }
  if (const int cause = errno; cause != 0) throw file_error(name_of(path), "list it", cause);
  std::ranges::sort(names);
  return names;
}

ExtendedAttributes Folder::extended_attributes_of(const std::string& path, mode_t mode) const {
  const std::string name = name_of(path);
  if (name.size() < PATH_MAX) return aes_cluster::extended_attributes_of(name, mode);
  // There is no call for attributes that takes a path within an open folder.
  const File file(openat(file_.descriptor(), path.c_str(), O_PATH | link_flag() | O_CLOEXEC), name);
  return aes_cluster::extended_attributes_of(file.descriptor_path(), mode);
}

void Folder::walk(const Visitor& visit, const FaultHandler& on_fault) const {
  walk_below("", visit, on_fault);
}

// PATH_MAX bounds the depth.
void Folder::walk_below(const std::string& path, const Visitor& visit, const FaultHandler& on_fault) const {
  std::vector<std::string> names;
  try {
    names = list(path);
  } catch (const Error& error) {
    if (path.empty()) throw;
    on_fault(path, error);
  }
  // In batches, so that a huge folder does not need the memory for all its statuses at once.
  constexpr std::size_t batch = 4096;
  for (std::size_t first = 0; first < names.size(); first += batch) {
    std::vector<std::variant<FileStatus, Error>> found(std::min(batch, names.size() - first));
    for_each_in_parallel(found.size(), [&](std::uint64_t i) {
      try {
        const std::optional<FileStatus> status = status_of(names[first + i]);
        if (!status) throw changed_error(name_of(names[first + i]));
        found[i] = *status;
      } catch (const Error& error) {
        found[i] = error;
      }
    });
    for (std::size_t i = 0; i < found.size(); ++i) {
      const std::string& child = names[first + i];
      const FileStatus* const status = std::get_if<FileStatus>(&found[i]);
      if (status == nullptr) {
        on_fault(child, std::get<Error>(found[i]));
      } else if (visit(child, *status) && S_ISDIR(status->st_mode)) {
        walk_below(child, visit, on_fault);
      }
    }
  }
}

bool Folder::make_folder(const std::string& path) const {
  if (mkdirat(file_.descriptor(), relative(path), 0700) == 0) return true;
  const int cause = errno;
  const auto status = cause == EEXIST || cause == EACCES ? status_of(path) : std::nullopt;
  if (!status || !S_ISDIR(status->st_mode)) throw file_error(name_of(path), "create it", cause);
  open_up(file_.descriptor(), relative(path), *status, name_of(path));
  return false;
}

void Folder::make_link(const std::string& path, const std::string& target, timespec modified) const {
  const std::string name = name_of(path);
  if (symlinkat(target.c_str(), file_.descriptor(), path.c_str()) != 0) {
    const int cause = errno;
    const auto status = status_of(path);
    if (!status || !S_ISLNK(status->st_mode) || read_link(path) != target) {
      throw file_error(name, "create the link", cause)
          .with_hint(status ? "move it away" : "decrypt to a file system that has symbolic links");
    }
  }
  const auto times = times_for(modified);
  if (utimensat(file_.descriptor(), path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW) != 0 &&
      !is_metadata_refusal(errno))
    throw file_error(name, "set its modification time");
}

void Folder::set_link_owner(const std::string& path, uid_t owner, gid_t group) const {
  if (fchownat(file_.descriptor(), path.c_str(), owner, group, AT_SYMLINK_NOFOLLOW) == 0) return;
  if (const int cause = errno; !is_owner_refusal(cause))
    throw file_error(name_of(path), "set its owner", cause);
}

void Folder::make_hard_link(const std::string& path, const std::string& first_name) const {
  if (linkat(file_.descriptor(), first_name.c_str(), file_.descriptor(), path.c_str(), 0) == 0) return;
  const int cause = errno;
  throw file_error(name_of(path), "create the hard link", cause)
      .with_hint(cause == EEXIST
                     ? "move it away"
                     : "list it in --files-from without its other names, which makes it a file of its own");
}

void Folder::rename(const std::string& path, const std::string& new_path) const {
  const int cause = rename_if_free(file_.descriptor(), path.c_str(), file_.descriptor(), new_path.c_str());
  if (cause != 0) throw file_error(name_of(new_path), "create it", cause);
}

void Folder::move(const std::string& path, const Folder& other, bool replace) const {
  const int from = file_.descriptor();
  const int to = other.file_.descriptor();
  const int cause = !replace ? rename_if_free(from, path.c_str(), to, path.c_str())
                    : renameat(from, path.c_str(), to, path.c_str()) == 0 ? 0
                                                                          : errno;
  if (cause != 0) throw file_error(other.name_of(path), "create it", cause);
}

void Folder::remove(const std::string& path) const {
  const auto status = status_of(path);
  if (!status) return;
  const std::string name = name_of(path);
  const bool is_folder = S_ISDIR(status->st_mode);
  if (is_folder) {
    open_up(file_.descriptor(), relative(path), *status, name);
    for (const std::string& child : list(path)) remove(child);
  }
  if (unlinkat(file_.descriptor(), path.c_str(), is_folder ? AT_REMOVEDIR : 0) != 0)
    throw file_error(name, "remove it");
}

bool Folder::remove_empty_folder(const std::string& path) const {
  if (unlinkat(file_.descriptor(), path.c_str(), AT_REMOVEDIR) == 0) return true;
  const int cause = errno;
  if (cause == ENOTEMPTY || cause == EEXIST) return false;
  throw file_error(name_of(path), "remove it", cause);
}

void Folder::sync_all() const {
  if (syncfs(file_.descriptor()) != 0) throw file_error(file_.name(), "sync it");
}

std::string_view parent_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

void open_up_folder(const Path& path) {
  const auto status = link_status_of(path);
  if (status && S_ISDIR(status->st_mode)) open_up(AT_FDCWD, path.c_str(), *status, path);
}

// By paths from the folder itself, since with its own path in front they could pass PATH_MAX.
void remove_tree(const Path& path) {
  const auto status = link_status_of(path);
  if (!status) return;
  if (S_ISDIR(status->st_mode)) {
    open_up_folder(path);
    const Folder folder(path);
    for (const std::string& child : folder.list("")) folder.remove(child);
  }
  if (std::remove(path.c_str()) != 0 && errno != ENOENT) throw file_error(path.native(), "remove it");
}

// BeeGFS can answer link() with a symbolic link, so the new name counts only once it is seen to be a file.
bool try_hard_link(const Path& from, const Path& to) {
  if (link(from.c_str(), to.c_str()) != 0) return false;
  const auto made = link_status_of(to);
  if (made && S_ISREG(made->st_mode)) return true;
  remove_tree(to);
  return false;
}

int rename_if_free(int from_folder, const char* from, int to_folder, const char* to) {
  if (renameat2(from_folder, from, to_folder, to, RENAME_NOREPLACE) == 0) return 0;
  if (errno == EEXIST || status_at(to_folder, to, AT_SYMLINK_NOFOLLOW, to)) return EEXIST;
  return renameat(from_folder, from, to_folder, to) == 0 ? 0 : errno;
}

}  // namespace aes_cluster
