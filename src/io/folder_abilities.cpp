#include "io/folder_abilities.hpp"

#include <unistd.h>

#include <cctype>
#include <cstdio>

#include "core/text.hpp"
#include "io/folder.hpp"
#include "io/publish.hpp"

namespace aes_cluster {
namespace {

void create_empty(const Path& path, const Path& name) {
  File::open(path, O_WRONLY | O_CREAT | O_EXCL, name).close();
  wait_until_stored(path, name);
}

bool can_write_in_place(const Path& path, const Path& name) try {
  File file = File::open(path, O_WRONLY, name);
  file.resize(2);
  file.write_at(1, bytes_of("."));
  file.resize(0);  // so that no data has to reach the disk
  file.close();
  return true;
} catch (const Error& error) {
  if (error.kind() == ErrorKind::no_space) throw;
  return false;
}

void check_renames(const Path& from, const Path& to, const Path& name) {
  const int cause = rename_if_free(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str());
  if (cause == 0) return;
  throw file_error(name.native(), "rename anything in its folder", cause)
      .with_hint("write to another file system, and copy the result here");
}

void try_folders(const Path& first, const Path& second, const Path& name) {
  if (mkdir(first.c_str(), 0700) != 0) throw file_error(name.native(), "create it");
  create_empty(first / "file", name);  // object stores can rename only empty folders
  check_renames(first, second, name);
  check_renames(second, first, name);  // rclone's cache would bring back a file removed under the new name
}

FolderAbilities try_files(const Path& first, const Path& second, const Path& name) {
  FolderAbilities abilities;
  create_empty(first, name);
  const auto status = link_status_of(first);
  abilities.keeps_files_private = status && (status->st_mode & 077) == 0;
  std::string other_case = first;
  other_case.back() = static_cast<char>(std::toupper(other_case.back()));
  abilities.ignores_case = link_status_of(other_case).has_value();
  check_renames(first, second, name);
  abilities.hard_links = try_hard_link(second, first);
  remove_tree(first);
  create_empty(first, name);
  abilities.replaces = std::rename(first.c_str(), second.c_str()) == 0;
  abilities.writes_in_place = can_write_in_place(second, name);  // last, since it too may be closed late
  return abilities;
}

}  // namespace

FolderAbilities probe_folder(const Path& output, bool as_folder) {
  const auto scratch = [&](std::size_t index) { return companion_of(output, probe_roles.at(index)); };
  const auto clear = [&] {
    for (const char* role : probe_roles) remove_tree(companion_of(output, role));
  };
  clear();
  try {
    const FolderAbilities abilities = try_files(scratch(0), scratch(1), output);
    if (as_folder) try_folders(scratch(2), scratch(3), output);
    clear();
    return abilities;
  } catch (const Error&) {
    clear();
    throw;
  }
}

void wait_until_stored(const Path& path, const Path& name) { File::open(path, O_RDONLY, name).close(); }

std::string fold_case(std::string_view path) {
  std::string folded = upper_case(path) + "/";
  for (std::size_t at = folded.size() - 1; at-- > 0;) {
    if ((folded[at] == '.' || folded[at] == ' ') && folded[at + 1] == '/') folded.erase(at, 1);
  }
  return folded;
}

}  // namespace aes_cluster
