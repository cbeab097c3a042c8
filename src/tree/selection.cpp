#include "tree/selection.hpp"

#include <fmt/core.h>

#include <unistd.h>
#include <algorithm>

#include <climits>

#include "core/openssl.hpp"
#include "core/stop.hpp"
#include "io/folder.hpp"

namespace aes_cluster {
namespace {

// "a/b" for "./a//b/", and "" for the tree itself. Nothing if it leads outside.
std::optional<std::string> tidy(const Path& path) {
  std::string text = path.lexically_normal();
  if (text.size() > 1 && text.ends_with('/')) text.pop_back();
  if (text.empty() || text == ".." || text.starts_with("../") || text.starts_with('/')) return std::nullopt;
  return text == "." ? "" : text;
}

std::vector<std::string_view> paths_in(std::string_view list, std::string_view name) {
  const auto refuse = [&](std::string_view cause, const char* hint) {
    throw Error(ErrorKind::usage, name, cause, hint);
  };
  const std::string_view unmarked = saved_text(bytes_of(list), name);
  const bool lines = list.find('\0') == std::string_view::npos;
  if (lines) list = unmarked;
  if (lines && list.find('\n') == std::string_view::npos && list.find('\r') < list.size() - 1)
    refuse("its lines end in CR alone", "save it with LF or CRLF line ends");
  std::vector<std::string_view> paths;
  while (!list.empty()) {
    std::string_view path = list.substr(0, list.find(lines ? '\n' : '\0'));
    list.remove_prefix(std::min(list.size(), path.size() + 1));
    if (lines && path.ends_with('\r')) path.remove_suffix(1);
    if (path.size() >= 2 * PATH_MAX)
      refuse("has a line that is longer than any path", "write one path on each line");
    if (!path.empty()) paths.push_back(path);
  }
  if (paths.empty()) refuse("lists no file", "write one path on each line");
  return paths;
}

// Turns paths that lead through the tree's root, by any of its names, into paths within it.
class PathsThroughRoot {
 public:
  explicit PathsThroughRoot(const Path& root)
      : names_{(working_folder_ / root).lexically_normal()}, real_(resolved(root)) {}

  std::optional<std::string> inside(std::string_view listed) {
    const Path path = (working_folder_ / listed).lexically_normal();
    for (const Path& name : names_) {
      if (auto found = tidy(path.lexically_relative(name))) return found;
    }
    Path above;
    for (const Path& step : path) {
      if (resolved(above /= step) == real_) return tidy(path.lexically_relative(names_.emplace_back(above)));
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] Path resolved(const Path& path) const {
    std::error_code unreachable;
    return std::filesystem::weakly_canonical(working_folder_ / path, unreachable) / "";
  }

  Path working_folder_ = std::filesystem::current_path();
  std::vector<Path> names_;
  Path real_;
};

}  // namespace

Selection::Selection(std::string_view list, const Path& root, const Exists& exists, std::string_view name)
    : root_(root), name_(name) {
  const std::vector<std::string_view> paths = paths_in(list, name);
  PathsThroughRoot through_root(root);
  const bool all_through_root =
      std::ranges::all_of(paths, [&](auto path) { return through_root.inside(path).has_value(); });
  for (const std::string_view path : paths) {
    const auto relative = tidy(path);
    const auto other = relative && !all_through_root ? std::nullopt : through_root.inside(path);
    if (!relative && !other)
      throw Error(ErrorKind::usage, name, fmt::format("'{}' lies outside {}", path, root.native()),
                  "list paths within the input");
    const std::string& chosen = relative && (!other || exists(*relative)) ? *relative : *other;
    if (relative && other && relative != other) {
      if (chosen == *relative && exists(*other)) throw ambiguity_error(*other, *relative);
      other_meanings_.emplace(chosen == *relative ? *other : *relative, chosen);
    }
    picked_.insert(chosen);
    if (!chosen.empty()) unfound_.insert(chosen);
  }
  if (everything()) return;
  Sha256 digest;
  for (const std::string& path : picked_) digest.add(bytes_of(path + '\0'));
  digest_ = digest.finish();
}

Selection Selection::read(const Path& list, const Path& root, const Exists& exists) {
  if (list.empty()) return {};
  const File file =
      is_standard(list) ? File::duplicate(STDIN_FILENO, "standard input") : File::open(list, O_RDONLY);
  const auto too_large = [&](std::string_view limit) {
    return Error(ErrorKind::usage, file.name(),
                 fmt::format("too large for a list of files: the limit is {}", limit),
                 "check that this is the right file, or list folders instead");
  };
  if (size_of(file.status()) > gib) throw too_large("1 GiB");
  try {
    std::string text;
    std::vector<std::uint8_t> piece(mib);
    for (std::size_t size = piece.size(); size == piece.size();) {
      size = file.read_next(piece, [&] {
        if (stop_requested()) throw stopped_error(file.name());
      });
      text += text_of(Bytes(piece).first(size));
      if (text.size() > gib) throw too_large("1 GiB");
    }
    return {text, root, exists, file.name()};
  } catch (const std::bad_alloc&) {
    throw too_large("this job's memory");
  }
}

std::vector<Error> Selection::unfound_errors(const Path& root, std::string_view place,
                                             const char* hint) const {
  std::vector<Error> errors;
  for (const std::string& path : unfound_) {
    const std::string name = root / path;
    // The quotes show a stray space at the end of a line.
    errors.emplace_back(fmt::format("'{}': is in the list, but not in {}", name, place),
                        Error::Details{.kind = ErrorKind::not_found, .path = name, .hint = hint});
  }
  return errors;
}

void Selection::check_is_not_meant(const std::string& path) const {
  if (const auto found = other_meanings_.find(path); found != other_meanings_.end())
    throw ambiguity_error(found->second, path);
}

// The line itself is the longer of the two.
Error Selection::ambiguity_error(const std::string& one, const std::string& other) const {
  return {ErrorKind::usage, name_,
          fmt::format("'{}' could be {} or {}", one.size() > other.size() ? one : other,
                      (root_ / one).native(), (root_ / other).native()),
          "list absolute paths"};
}

std::vector<std::string> Selection::passed_over_within(const std::string& folder) const {
  return {passed_over_.lower_bound(folder + '/'), passed_over_.lower_bound(folder + char{'/' + 1})};
}

bool Selection::includes(std::string_view path) const {
  if (path.empty() || takes_all_of(path)) return true;
  const std::string folder = std::string(path) + "/";
  const auto next = picked_.lower_bound(folder);
  return next != picked_.end() && next->starts_with(folder);
}

bool Selection::takes_all_of(std::string_view path) const {
  if (everything()) return true;
  for (; !path.empty(); path = parent_of(path)) {
    if (picked_.contains(path)) return true;
  }
  return false;
}

}  // namespace aes_cluster
