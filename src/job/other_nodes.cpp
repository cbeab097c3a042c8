#include "job/other_nodes.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <thread>

#include "core/host.hpp"
#include "core/stop.hpp"
#include "io/file_system.hpp"
#include "io/file_version.hpp"
#include "io/publish.hpp"
#include "io/working_place.hpp"

namespace aes_cluster {
namespace {

// Two ways to know a file. Both are empty if there is none.
struct Sighting {
  std::string on_this_host;  // it holds whatever happens to the file, but only under one running kernel
  std::string anywhere;      // the text of its FileIdentity
};

std::string name_on_this_host(const FileStatus& status) {
  return fmt::format("{} {} {}", boot_id(), status.st_dev, status.st_ino);
}

// If rank 0 cannot look, the job will say why.
Sighting sight(const Path& path) try {
  const File file = File::open(path, O_PATH);
  return {name_on_this_host(file.status()), FileIdentity::of(file).text()};
} catch (const Error&) {
  return {};
}

// Nothing if this rank has no data of its own under the path.
std::optional<Error> other_data(const Path& path, const Sighting& first, const std::string& first_host) {
  try {
    const File file = File::open(path, O_PATH);
    const FileStatus status = file.status();
    if (name_on_this_host(status) == first.on_this_host || FileIdentity::of(file).matches(first.anywhere) ||
        (S_ISDIR(status.st_mode) && names_in(path).empty())) {
      return std::nullopt;
    }
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::not_found) return std::nullopt;
    return Error(fmt::format("{}, so {} may have data of its own there", error.what(), host_name()),
                 error.details());
  }
  return Error(ErrorKind::usage, path.native(),
               fmt::format("{} has something else under this path than {} has, and it would be left out",
                           host_name(), first_host),
               "");
}

// Empty files, which harm nothing if they cannot be removed.
struct Probes {
  ~Probes() {
    for (const Path& probe : created) static_cast<void>(unlink(probe.c_str()));
  }

  std::vector<Path> created;
};

}  // namespace

void refuse_other_nodes_data(Team& team, const Path& path, const std::string& hint) {
  if (team.size() == 1 || path.empty() || is_standard_input(path)) return;
  // A client of a shared file system may remember an old file for a moment, and a folder may have changed
  // between two ranks' looks. So there they all look again, for about 3 s.
  constexpr int most_looks = 30;
  for (int look = 1;; ++look) {
    Sighting first;
    std::string first_host = host_name();
    team.lead([&] { first = sight(path); });
    team.share(first.on_this_host, first.anywhere, first_host);
    if (first.anywhere.empty()) return;
    std::optional<Error> found;
    team.together([&] {
      if (!team.leads()) found = other_data(path, first, first_host);
      if (!found) return;
      if (look == most_looks || !may_be_shared(path / ".")) throw found->with_hint(hint);
      if (team.stopping()) throw stopped_error(path.native());
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    });
    if (team.count(found.has_value()) == 0) return;
  }
}

// No comparison of names or inodes is sure, so each node creates a file beside its output, under one new
// name. Where two share the place, the second finds the first one's.
void refuse_shared_outputs(Team& team, const std::vector<Path>& paths) {
  if (team.communicator().hosts() == 1) return;
  std::string id = new_id();
  team.share(id);
  Probes probes;
  team.together([&] {
    for (std::size_t i = 0; team.communicator().leads_host() && i < paths.size(); ++i) {
      if (paths[i].empty()) continue;
      const Path probe = companion_of(working_name_of(paths[i]), fmt::format("node-{}-{}", i, id));
      try {
        File created = File::open(probe, O_WRONLY | O_CREAT | O_EXCL);
        probes.created.push_back(probe);
        created.close();
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::exists) continue;  // the node's job meets that fault, and reports it
        throw Error(ErrorKind::usage, paths[i].native(),
                    "several nodes share this place, and would write over each other",
                    "give each node its own, with {node} in the name and no link to another node's");
      }
    }
  });
}

}  // namespace aes_cluster
