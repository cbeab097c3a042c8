#include "archive/tree_member.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <list>
#include <mutex>

#include "archive/encrypted_tree.hpp"
#include "io/file_version.hpp"

namespace aes_cluster {
namespace {

constexpr std::size_t most_kept_manifests = 4;
constexpr std::size_t most_files_looked_for = 1000;

// A folder above some path, which may be a tree.
struct FolderAbove {
  Path folder;
  std::string path;  // from there

  [[nodiscard]] bool is_named_as_tree() const { return folder.extension() == ".enc"; }

  [[nodiscard]] bool has_manifest() const try {
    const auto manifest = link_status_of(manifest_path(folder));
    if (!manifest || !S_ISREG(manifest->st_mode)) return false;
    if (is_named_as_tree() || manifest->st_uid == geteuid()) return true;
    const auto own = status_of(folder);
    return own && own->st_uid == manifest->st_uid;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::permission && error.system_cause() != ENAMETOOLONG) throw;
    return false;
  }

  [[nodiscard]] bool is_opened_by(const JobKey& key) const {
    const auto header = FirstHeader::if_readable(folder);
    return header && header->fits(key.key, key.context);
  }
};

// The nearest comes first. Links are followed up to the last name, but not that one.
std::vector<FolderAbove> folders_above(const Path& path) {
  Path folder = resolved_path(folder_of(path));
  std::vector<FolderAbove> folders;
  if (folder.empty()) return folders;  // whoever opens the path says why
  for (Path below = path.filename();; folder = folder.parent_path()) {
    folders.push_back({folder, below});
    if (!folder.has_relative_path()) return folders;
    below = folder.filename() / below;
  }
}

// Those in which some data could be a tree's file. A link counts where it lies, and then where it leads.
std::vector<FolderAbove> folders_above_member(const Location& data) {
  std::vector<FolderAbove> folders;
  if (data.kind != PathKind::file) return folders;
  if (data.path.native().ends_with(".enc")) folders = folders_above(data.path);
  std::error_code unreachable;
  if (!std::filesystem::is_symlink(data.path, unreachable)) return folders;
  if (const Path real = std::filesystem::canonical(data.path, unreachable); real.native().ends_with(".enc"))
    std::ranges::move(folders_above(real), std::back_inserter(folders));
  return folders;
}

// The header of each file that a manifest lists, by its path in the encrypted tree.
using ListedFiles = std::map<std::string, std::string>;

ListedFiles read_listed_files(const Path& tree, const JobKey& key) {
  Console silent(false);
  const Contents contents = open_tree({tree, PathKind::tree}, {.only_lists = true})->list(key, silent);
  ListedFiles files;
  for (const Entry& entry : contents.manifest.entries) {
    if (entry.is_file()) files.emplace(entry.encrypted_path(), entry.data);
  }
  return files;
}

// A manifest's header is drawn anew whenever it is written, so it tells one version from all others.
std::shared_ptr<const ListedFiles> listed_files(const Path& tree, const JobKey& key, bool afresh) {
  using Kept = std::pair<std::string, std::shared_ptr<const ListedFiles>>;
  static std::mutex mutex;
  static std::list<Kept> kept;

  const File manifest = open_manifest(tree);
  const FirstHeader header{first_bytes(manifest, cobblestone_header_bytes), manifest.name(), true};
  header.check(key.key, key.context);
  const std::string version = header.bytes + stamp_of(manifest.status()) + tree.native();

  const std::lock_guard lock(mutex);
  if (afresh) kept.remove_if([&](const Kept& each) { return each.first == version; });
  if (const auto found = std::ranges::find(kept, version, &Kept::first); found != kept.end()) {
    kept.splice(kept.begin(), kept, found);
  } else {
    kept.emplace_front(version, std::make_shared<const ListedFiles>(read_listed_files(tree, key)));
    if (kept.size() > most_kept_manifests) kept.pop_back();
  }
  return kept.front().second;
}

bool is_a_tree(const FolderAbove& above, const JobKey& key) try {
  if (above.is_named_as_tree()) return true;
  if (!above.is_opened_by(key)) return false;
  const auto files = listed_files(above.folder, key, false);
  if (files->contains(above.path)) return true;
  std::size_t looked_for = 0;
  for (const auto& [path, header] : *files) {
    std::error_code unreachable;
    if (std::filesystem::exists(above.folder / path, unreachable)) return true;
    if (++looked_for == most_files_looked_for) break;
  }
  return false;
} catch (const Error& error) {
  if (error.code() == ExitCode::stopped) throw;
  return true;  // nothing shows that a manifest which cannot be read is a stray one
}

std::optional<Error> fault_in(const FolderAbove& tree, const Location& data, std::string_view header,
                              const JobKey& key) {
  const auto fault = [&](ErrorKind kind, const std::string& cause) {
    return Error(kind, data.path.native(), cause,
                 "restore the tree from another copy. To take this file as it is, copy it out of the tree, "
                 "or use decrypt --salvage");
  };
  try {
    // An update moves files in before their manifest, so what was kept may be behind.
    for (const bool afresh : {false, true}) {
      const auto files = listed_files(tree.folder, key, afresh);
      const auto listed = files->find(tree.path);
      if (listed != files->end() && listed->second == header) return std::nullopt;
      if (afresh && listed == files->end()) {
        return fault(ErrorKind::unlisted,
                     fmt::format("is not in the manifest of its tree, {}: it was added or renamed",
                                 tree.folder.native()));
      }
    }
    return fault(ErrorKind::damaged,
                 fmt::format("is not the file that the manifest of {} lists: it was swapped or replaced",
                             tree.folder.native()));
  } catch (const Error& error) {
    if (error.code() == ExitCode::stopped) throw;
    if (error.code() != ExitCode::wrong_key)
      return fault(error.kind(), fmt::format("cannot be checked against its tree: {}", error.what()));
    return fault(ErrorKind::damaged,
                 fmt::format("its key does not open the manifest of {}: the file is not of that tree, or the "
                             "manifest is damaged",
                             tree.folder.native()));
  }
}

// Without a tree's key, only this can be told: the output would replace a file that may well be the tree's.
bool may_replace_a_member(const Path& output, const JobKey& key) {
  if (!output.native().ends_with(".enc") || identify(output).kind != PathKind::file) return false;
  const auto header = FirstHeader::if_readable(output);
  return !name_exists(envelope_beside(output)) && header && !header->fits(key.key, key.context);
}

}  // namespace

Path envelope_to_open(const Location& data) {
  Path own = data.envelope();
  if (data.kind != PathKind::file || name_exists(own)) return own;
  for (const FolderAbove& above : folders_above_member(data)) {
    if (!above.is_named_as_tree() && !above.has_manifest()) continue;
    if (Path shared = envelope_inside(above.folder); name_exists(shared)) return shared;
  }
  return own;
}

void check_as_member(const Location& data, std::string_view header, const JobKey& key, const Reading& reading,
                     Console& console) {
  if (header.empty()) return;  // no tree has files in the raw format
  for (const FolderAbove& above : folders_above_member(data)) {
    if (!above.has_manifest() || !is_a_tree(above, key)) continue;
    const std::optional<Error> fault = fault_in(above, data, header, key);
    if (!fault) return;
    if (reading.salvages || reading.only_lists) return console.warn(*fault);
    throw Error(*fault);
  }
}

void check_outside_trees(const Path& output, const JobKey* key) {
  if (output.empty() || is_standard(output)) return;
  const auto counts = [&](const FolderAbove& above) {
    if (key == nullptr) return above.is_named_as_tree();
    return is_a_tree(above, *key) || (!above.is_opened_by(*key) && may_replace_a_member(output, *key));
  };
  for (const FolderAbove& above : folders_above(output)) {
    if (!above.has_manifest() || !counts(above)) continue;
    throw Error(
        ErrorKind::usage, output.native(),
        fmt::format("would lie inside the encrypted tree {}, which holds only what its manifest lists",
                    above.folder.native()),
        fmt::format("name an output outside it. To change the tree, change the original and run "
                    "aes_cluster --update. If that folder is no tree, move {} away",
                    manifest_path(above.folder).native()));
  }
}

}  // namespace aes_cluster
