#include "archive/interrupted_update.hpp"

#include <fmt/core.h>

#include "archive/trust.hpp"
#include "io/publish.hpp"

namespace aes_cluster {
namespace {

// Nothing if there is none that belongs to this tree.
std::optional<Manifest> read_next_manifest(const Folder& tree, const JobKey& key,
                                           const Contents& contents) try {
  std::error_code unreachable;
  const Path path = companion_of(std::filesystem::canonical(contents.name, unreachable), "manifest");
  if (unreachable || !name_exists(path)) return std::nullopt;
  Manifest next = read_tree_manifest(tree, File::open(path, O_RDONLY), key);
  const bool belongs = TreeOrigin::of(next, "").first_header ==
                       TreeOrigin::of(contents.manifest, contents.header).first_header;
  return belongs ? std::optional(std::move(next)) : std::nullopt;
} catch (const Error& error) {
  if (error.code() == ExitCode::stopped) throw;
  return std::nullopt;  // then the files that were replaced fail, as any that the manifest does not list
}

bool is_there(const Folder& tree, const Entry& entry) try {
  return entry.is_file() ? holds_file(tree, entry) : seems_to_hold(tree, entry);
} catch (const Error&) {
  return false;
}

}  // namespace

void allow_for_interrupted_update(const Folder& tree, const JobKey& key, Contents& contents,
                                  Console& console) {
  const std::optional<Manifest> next = read_next_manifest(tree, key, contents);
  if (!next) return;
  console.warn(
      fmt::format("warning: {}: a job that changed it was cut off, so some files are still as they were; run "
                  "that job again",
                  contents.name));
  Manifest merged{.complete = contents.manifest.complete && next->complete, .entries = {}, .partial = {}};
  std::unordered_map<std::string_view, EntryKind> kinds;
  const auto take = [&](const Entry& entry) {
    const auto parent = kinds.find(parent_of(entry.path));
    const bool placed = entry.path.empty() || (parent != kinds.end() && parent->second == EntryKind::folder);
    if (placed && kinds.emplace(entry.path, entry.kind).second) merged.entries.push_back(entry);
  };
  const auto numbers = contents.manifest.index_by_path();
  for (const Entry& entry : next->entries) {
    const auto found = numbers.find(entry.path);
    const Entry* const old = found == numbers.end() ? nullptr : &contents.entry(found->second);
    const bool same_kind = old != nullptr && old->kind == entry.kind;
    const bool old_awaits_deletion = old != nullptr && !same_kind && is_there(tree, *old);
    if (!old_awaits_deletion &&
        (entry.kind != EntryKind::file || (same_kind && old->data == entry.data) || is_there(tree, entry))) {
      take(entry);
    } else if (old_awaits_deletion || same_kind) {
      take(*old);
    }
  }
  for (const Entry& old : contents.manifest.entries) {
    if (!kinds.contains(old.path) && is_there(tree, old)) take(old);
  }
  contents.manifest = std::move(merged);
}

}  // namespace aes_cluster
