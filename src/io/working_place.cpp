#include "io/working_place.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "io/file_system.hpp"
#include "io/folder.hpp"
#include "io/publish.hpp"

namespace aes_cluster {
namespace {

bool is_there(const Path& path) { return faccessat(AT_FDCWD, path.c_str(), F_OK, AT_EACCESS) == 0; }

}  // namespace

Path working_name_of(const Path& output) {
  std::error_code unreachable;
  if (!std::filesystem::is_directory(output, unreachable)) return output;
  Path inside = output / "";
  // Every job on the folder has to find the same lock and the same leftovers, whatever its user may do.
  constexpr std::array traces{"lock", "journal", "manifest", "key", "incomplete"};
  if (std::ranges::any_of(traces, [&](const char* role) { return is_there(companion_of(inside, role)); }))
    return inside;
  const auto own = status_of(output);
  const auto above = status_of(folder_of(output));
  const bool is_alias = output.filename() == "." || output.filename() == "..";
  if (is_alias || !own || !above || own->st_dev != above->st_dev ||
      is_mount_point(AT_FDCWD, output, output.native()))
    return inside;
  const bool may_write_beside = faccessat(AT_FDCWD, folder_of(output).c_str(), W_OK | X_OK, AT_EACCESS) == 0;
  return may_write_beside || is_there(companion_of(output, "lock")) ? output : inside;
}

bool is_empty_folder(const Path& path) {
  std::error_code fault;
  for (std::filesystem::directory_iterator entry(path, fault), end; !fault && entry != end;
       entry.increment(fault)) {
    const std::string name = entry->path().filename();
    if (name != "lost+found" && !is_working_file(name)) return false;
  }
  return !fault;
}

WorkedInFolder::WorkedInFolder(const Path& path) : folder_(File::open(path, O_RDONLY | O_DIRECTORY)) {
  note_metadata();
}

// What the folder holds is published or is left for the next job by now, so a failure here changes no
// outcome.
WorkedInFolder::~WorkedInFolder() {
  if ((status_.st_mode & 0700) != 0700)
    static_cast<void>(fchmod(folder_.descriptor(), status_.st_mode & 07777));
  const auto times = times_for(status_.st_mtim);
  static_cast<void>(futimens(folder_.descriptor(), times.data()));
}

void WorkedInFolder::note_metadata() {
  status_ = folder_.status();
  open_up_folder(folder_.name());
}

}  // namespace aes_cluster
