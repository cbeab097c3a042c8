#include "tree/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "archive/location.hpp"
#include "core/openssl.hpp"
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

// A blank at either end of a line is hard to see, and a name may really have one. Empty if there is none.
std::string stray_blank_in(std::string_view path) {
  const auto kind_of = [](char blank) { return blank == ' ' ? "a space" : "a tab"; };
  if (path.ends_with(' ') || path.ends_with('\t'))
    return fmt::format("; its line ends in {}, which counts as part of the name", kind_of(path.back()));
  if (path.starts_with(' ') || path.starts_with('\t'))
    return fmt::format("; its line starts with {}, which counts as part of the name", kind_of(path.front()));
  return "";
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
    if (path.find_first_not_of(lines ? " \t" : "") != std::string_view::npos) paths.push_back(path);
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
      throw Error(ErrorKind::usage, name,
                  fmt::format("'{}' lies outside {}{}", path, root.native(), stray_blank_in(path)),
                  "list paths within the input");
    const std::string& chosen = relative && (!other || exists(*relative)) ? *relative : *other;
    if (relative && other && relative != other) {
      if (chosen == *relative && exists(*other)) throw ambiguity_error(*other, *relative);
      other_meanings_.emplace(chosen == *relative ? *other : *relative, chosen);
    }
    picked_.insert(chosen);
    if (!chosen.empty()) unfound_.insert(chosen);
  }
  for (const std::string& path : picked_) {
    if (picks_something_in(path)) itemised_.insert(path);
  }
  if (everything()) return;
  Sha256 digest;
  for (const std::string& path : picked_) digest.add(bytes_of(path + '\0'));
  digest_ = digest.finish();
}

Selection Selection::read(const Path& list, const Path& root, const Exists& exists) {
  if (list.empty()) return {};
  const File file = Location{list, PathKind::pipe}.open_pipe();  // even a file is read once, in order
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
      size = file.read_next(piece);
      text += text_of(Bytes(piece).first(size));
      if (text.size() > gib) throw too_large("1 GiB");
    }
    return {text, root, exists, file.name()};
  } catch (const std::bad_alloc&) {
    throw too_large("this job's memory");
  }
}

void Selection::exclude(Exclusions exclusions, const Path& root, const Exists& exists) {
  exclusions_ = std::move(exclusions);
  for (const Exclusions::Pattern& pattern : exclusions_.patterns()) {
    const std::string_view text = pattern.text;
    if (!pattern.from_the_top || pattern.takes_back) continue;
    // The names before the first that has a wildcard.
    const std::size_t wildcard = text.find_first_of("*?[");
    const std::string_view start =
        wildcard == std::string_view::npos ? text : text.substr(0, text.rfind('/', wildcard) + 1);
    const auto written = tidy(Path(start).relative_path());
    if (!written || exists(*written)) continue;
    const auto meant = PathsThroughRoot(root).inside(start);
    if (!meant || !(meant->empty() ? start != text : exists(*meant))) continue;
    const std::string_view rest = text.substr(start.size());
    throw Error(ExitCode::usage,
                fmt::format("{}: '{}' would exclude nothing, since a pattern starts inside {}",
                            pattern.origin, text, root.native()),
                fmt::format("write '/{}{}{}'", *meant, meant->empty() || rest.empty() ? "" : "/", rest));
  }
}

void Selection::note_folder(const std::string& path) {
  if (has_patterns()) folders_.insert(path);
}

bool Selection::meet(const std::string& path, bool is_folder) {
  if (is_folder) note_folder(path);
  if (excludes(path)) return false;
  check_is_named_if_others_are(path);
  if (picks_all_of(path) || picks_something_in(path)) return true;
  passed_over_.insert(path);
  return false;
}

// find names the folders along with the files that pass its tests. To take such a folder whole would bring in
// the very files that were to stay out.
void Selection::check_is_named_if_others_are(std::string_view path) const {
  if (itemised_.empty() || picked_.contains(path) || picks_something_in(path)) return;
  for (std::string_view above = path; !above.empty();) {
    above = parent_of(above);
    if (!itemised_.contains(above)) continue;
    throw Error(ErrorKind::usage, name_,
                fmt::format("names the folder {} and some of what is in it, but not {}, so it is unclear "
                            "whether that is wanted",
                            (above.empty() ? root_ : root_ / above).native(), (root_ / path).native()),
                "to take only some files, list no folders, as with find ! -type d, or use --exclude; to take "
                "all of a folder, list it alone");
  }
}

std::vector<Error> Selection::unfound_errors(const Path& root, std::string_view place,
                                             const char* hint) const {
  std::vector<Error> errors;
  for (const std::string& path : unfound_) {
    if (excludes(path)) continue;
    const std::string name = root / path;
    errors.emplace_back(
        fmt::format("'{}': is in the list, but not in {}{}", name, place, stray_blank_in(path)),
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

bool Selection::excludes(std::string_view path) const {
  for (std::string_view own = path; !left_out_.empty() && !own.empty(); own = parent_of(own)) {
    if (left_out_.contains(own)) return true;
  }
  return exclusions_.cover(path, folders_.contains(path));
}

bool Selection::includes(std::string_view path) const {
  return path.empty() || ((picks_all_of(path) || picks_something_in(path)) && !excludes(path));
}

bool Selection::takes_all_of(std::string_view path) const { return picks_all_of(path) && !excludes(path); }

bool Selection::picks_something_in(std::string_view folder) const {
  const std::string start = folder.empty() ? "" : std::string(folder) + "/";
  const auto next = picked_.upper_bound(start);
  return next != picked_.end() && next->starts_with(start);
}

bool Selection::picks_all_of(std::string_view path) const {
  if (everything()) return true;
  for (; !path.empty(); path = parent_of(path)) {
    if (picked_.contains(path)) return true;
  }
  return false;
}

}  // namespace aes_cluster
