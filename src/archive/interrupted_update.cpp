#include "archive/interrupted_update.hpp"

#include <fmt/core.h>

#include "archive/trust.hpp"
#include "io/publish.hpp"

namespace aes_cluster {
namespace {

// Whether the tree has the file or folder of an entry.
using IsThere = std::function<bool(const Entry& entry)>;

bool is_there(const Folder& tree, const Entry& entry) {
  return entry.is_file() ? holds_file(tree, entry) : seems_to_hold(tree, entry);
}

// Nothing if there is none that was made to replace `published`.
std::optional<Manifest> read_next_manifest(const Folder& tree, const JobKey& key, const Manifest& published,
                                           std::string_view header) try {
  const std::optional<Path> path = find_next_manifest(tree.name_of(""));
  if (!path) return std::nullopt;
  Manifest next = read_tree_manifest(tree, File::open(*path, O_RDONLY), key);
  // Version 1 names only the tree, and not its state.
  const bool belongs = next.previous.empty() ? TreeOrigin::of(next, "").first_header ==
                                                   TreeOrigin::of(published, header).first_header
                                             : next.previous == header;
  return belongs ? std::optional(std::move(next)) : std::nullopt;
} catch (const Error& error) {
  if (error.code() != ExitCode::wrong_key && error.code() != ExitCode::damaged) throw;
  return std::nullopt;  // it is another tree's, or else the files that were replaced fail as damaged ones do
}

// An entry keeps its old state unless the disk shows that the job had got to it.
Manifest merge(const Manifest& published, const Manifest& next, const IsThere& is_there) {
  Manifest merged{.complete = published.complete && next.complete, .entries = {}, .partial = {}};
  std::unordered_map<std::string_view, EntryKind> kinds;
  const auto take = [&](const Entry& entry) {
    const auto parent = kinds.find(parent_of(entry.path));
    const bool placed = entry.path.empty() || (parent != kinds.end() && parent->second == EntryKind::folder);
    if (placed && kinds.emplace(entry.path, entry.kind).second) merged.entries.push_back(entry);
  };
  const auto numbers = next.index_by_path();
  for (const Entry& old : published.entries) {
    const auto found = numbers.find(old.path);
    const Entry* const now = found == numbers.end() ? nullptr : &next.entries[found->second];
    const bool was_to_stay = now != nullptr && now->kind == old.kind;
    const bool was_to_change = now != nullptr && (!was_to_stay || (old.is_file() && now->data != old.data));
    const bool has_changed = was_to_change && is_there(*now);
    if (!has_changed && (was_to_stay || old.kind > EntryKind::file || is_there(old))) {
      take(old);
    } else if (has_changed || (now != nullptr && now->kind == EntryKind::link)) {
      take(*now);
    }
  }
  for (const Entry& now : next.entries) {
    if (!kinds.contains(now.path) && is_there(now)) take(now);
  }
  return merged;
}

}  // namespace

// Whoever ran the job may have had other rights than this user, so it is looked for in both places.
std::optional<Path> find_next_manifest(const Path& tree) {
  std::error_code unreachable;
  const Path real = std::filesystem::canonical(tree, unreachable);
  if (unreachable && unreachable != std::errc::permission_denied)
    throw file_error(tree.native(), "examine it", unreachable.value());
  for (const Path& path : {companion_of(tree / "", "manifest"), companion_of(real, "manifest")}) {
    if (std::filesystem::exists(path, unreachable)) return path;
    if (unreachable && unreachable != std::errc::permission_denied)
      throw file_error(path.native(), "examine it", unreachable.value());
  }
  return std::nullopt;
}

std::optional<Manifest> manifest_after_interruption(const Folder& tree, const JobKey& key,
                                                    const Manifest& published, std::string_view header) {
  const std::optional<Manifest> next = read_next_manifest(tree, key, published, header);
  if (!next) return std::nullopt;
  return merge(published, *next, [&](const Entry& entry) { return is_there(tree, entry); });
}

void allow_for_interrupted_update(const Folder& tree, const JobKey& key, Contents& contents,
                                  Console& console) {
  std::optional<Manifest> next;
  try {
    next = read_next_manifest(tree, key, contents.manifest, contents.header);
  } catch (const Error& error) {
    if (error.code() == ExitCode::stopped) throw;
  }
  if (!next) return;
  console.warn(
      fmt::format("warning: {}: a job that changed it was cut off, so some files are still as they were; run "
                  "that job again",
                  contents.name));
  contents.manifest = merge(contents.manifest, *next, [&](const Entry& entry) {
    try {
      return is_there(tree, entry);
    } catch (const Error&) {
      // A file that cannot be examined must stay listed, so that its fault is reported when it is read.
      return true;
    }
  });
}

}  // namespace aes_cluster
