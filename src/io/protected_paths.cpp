#include "io/protected_paths.hpp"

#include <fmt/core.h>
#include <unistd.h>

namespace aes_cluster {
namespace {

Error refusal(std::string_view name, std::string_view relation, std::string_view role) {
  return {ErrorKind::usage, name, fmt::format("refusing to write there: it {} {}", relation, role),
          "choose another path; --force does not change this"};
}

}  // namespace

void ProtectedPaths::add(const Path& path, std::string role) {
  entries_.push_back({resolved_path(path), status_if_reachable(path), std::move(role)});
}

void ProtectedPaths::add_open(int descriptor, std::string role) {
  const auto status = status_at(descriptor, "", AT_EMPTY_PATH, role);
  entries_.push_back({{}, status, std::move(role)});
}

const ProtectedPaths::Entry* ProtectedPaths::find(const Path& resolved,
                                                  const std::optional<FileStatus>& status) const {
  for (const Entry& entry : entries_) {
    if (!resolved.empty() && resolved == entry.resolved) return &entry;
    if (status && entry.status && same_file(*status, *entry.status)) return &entry;
  }
  return nullptr;
}

// A path that cannot be followed cannot be written through either, and the write will say why.
void ProtectedPaths::check(const Path& written) const {
  if (const Entry* entry = find(resolved_path(written), status_if_reachable(written))) {
    throw refusal(written.native(), "is the same file as", entry->role);
  }
  for (Path folder = resolved_path(folder_of(written)); !folder.empty(); folder = folder.parent_path()) {
    if (const Entry* entry = find(folder, status_if_reachable(folder))) {
      throw refusal(written.native(), "is inside", entry->role);
    }
    if (!folder.has_relative_path()) break;
  }
}

void ProtectedPaths::check_standard_output() const {
  const auto status = status_at(STDOUT_FILENO, "", AT_EMPTY_PATH, "standard output");
  if (const Entry* entry = status && S_ISREG(status->st_mode) ? find({}, status) : nullptr)
    throw refusal("standard output", "is the same file as", entry->role);
}

}  // namespace aes_cluster
