#include "tree/links.hpp"

#include <fmt/core.h>

namespace aes_cluster {
namespace {

bool is_or_lies_in(const Path& path, const Path& folder) {
  const Path inside = path.lexically_relative(folder);
  return !inside.empty() && *inside.begin() != "..";
}

Path without_links(const Path& path) {
  std::error_code fault;
  Path real = std::filesystem::weakly_canonical(std::filesystem::absolute(path), fault);
  if (fault) throw file_error(path.native(), "follow it", fault.value());
  return real;
}

}  // namespace

bool leads_outside(const Path& real_root, const std::string& path, const std::string& target) {
  return !is_or_lies_in((real_root / parent_of(path) / target).lexically_normal(), real_root);
}

FollowedLinks::FollowedLinks(const Folder& root, Path output) : root_(root), output_(std::move(output)) {
  if (output_.empty()) return;
  real_output_ = without_links(output_);
  output_folder_ = status_of(real_output_.parent_path());
}

std::optional<Error> FollowedLinks::fault_of(const std::string& path, const FileStatus& status) const {
  const std::string name = root_.name_of(path);
  if (S_ISLNK(status.st_mode)) {
    return Error(ErrorKind::not_found, name,
                 fmt::format("is a symbolic link to {}, which is not there", root_.read_link(path)),
                 "check that its disk is mounted, or leave the link out with --exclude");
  }
  std::error_code gone;  // then the file fails when it is read
  if (std::filesystem::is_symlink(name, gone)) {
    const Path target = without_links(name);
    if (S_ISDIR(status.st_mode) && leads_in_a_circle(path, target)) {
      return Error(ErrorKind::failure, name,
                   fmt::format("is a loop: this symbolic link leads to {}, which holds it", target.native()),
                   "leave the link out with --exclude");
    }
    if (!output_.empty() && is_or_lies_in(target, real_output_)) throw output_error(path);
  }
  if (S_ISDIR(status.st_mode) && output_folder_ && same_file(status, *output_folder_))
    throw output_error(path);
  return std::nullopt;
}

// The way to the link may itself have gone through links, so each folder on it counts.
bool FollowedLinks::leads_in_a_circle(const std::string& path, const Path& target) const {
  for (std::string_view above = path; !above.empty();) {
    above = parent_of(above);
    if (is_or_lies_in(without_links(root_.name_of(above)), target)) return true;
  }
  return false;
}

Error FollowedLinks::output_error(const std::string& path) const {
  return {ErrorKind::usage, root_.name_of(path),
          fmt::format("leads to the output, {}, through a symbolic link", output_.native()),
          "choose another --output, or leave this out with --exclude"};
}

}  // namespace aes_cluster
