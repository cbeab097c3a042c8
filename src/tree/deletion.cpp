#include "tree/deletion.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "archive/encrypted_tree.hpp"

namespace aes_cluster {
namespace {

// Each folder comes before its contents.
std::vector<const Entry*> dropped_entries(const Manifest& old, const Manifest& next) {
  std::unordered_map<std::string_view, EntryKind> kinds(next.entries.size());
  for (const Entry& entry : next.entries) kinds.emplace(entry.path, entry.kind);
  std::vector<const Entry*> dropped;
  for (const Entry& entry : old.entries) {
    if (entry.kind != EntryKind::file && entry.kind != EntryKind::folder) continue;
    const auto found = kinds.find(entry.path);
    if (found == kinds.end() || (found->second != entry.kind && found->second != EntryKind::missing))
      dropped.push_back(&entry);
  }
  return dropped;
}

bool has_type(const Folder& tree, const std::string& path, mode_t type) {
  const auto status = tree.status_of(path);
  return status && (status->st_mode & S_IFMT) == type;
}

}  // namespace

void delete_dropped_entries(const Folder& tree, const Manifest& old, const Manifest& next, Console& console) {
  const std::vector<const Entry*> dropped = dropped_entries(old, next);
  if (dropped.empty()) return;
  // A folder's mode may shut its owner out. Those that stay get their modes again with the new manifest.
  for (const Entry& entry : old.entries) {
    if (entry.kind == EntryKind::folder && has_type(tree, entry.path, S_IFDIR)) tree.make_folder(entry.path);
  }
  for (auto each = dropped.rbegin(); each != dropped.rend(); ++each) {
    const Entry& entry = **each;
    const std::string path = entry.encrypted_path();
    const bool is_file = entry.kind == EntryKind::file;
    if (!has_type(tree, path, is_file ? S_IFREG : S_IFDIR)) continue;
    if (is_file && has_header(tree.open_as_owner(path, O_RDONLY), entry.data)) {
      tree.remove(path);
    } else if (is_file || !tree.remove_empty_folder(path)) {
      console.warn(fmt::format("warning: {}: was not deleted, since it {} that the manifest does not list",
                               tree.name_of(path), is_file ? "is a file" : "holds something"));
    }
  }
}

void check_deletes_nothing(const Manifest& old, const Manifest& next) {
  if (const auto dropped = dropped_entries(old, next); !dropped.empty())
    throw std::logic_error("the next manifest would lose " + dropped.front()->path);
}

}  // namespace aes_cluster
