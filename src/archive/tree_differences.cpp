#include "archive/tree_differences.hpp"

#include <fmt/core.h>

#include <unordered_set>

#include "archive/encrypted_tree.hpp"
#include "archive/location.hpp"
#include "core/stop.hpp"
#include "io/folder_abilities.hpp"
#include "io/publish.hpp"
#include "io/working_place.hpp"

namespace aes_cluster {
namespace {

std::string path_on(TreeSide side, const Entry& entry) {
  return side == TreeSide::encrypted ? entry.encrypted_path() : entry.path;
}

class DifferenceFinder {
 public:
  DifferenceFinder(const Folder& root, TreeSide side, const Contents& contents, const Wanted& wanted)
      : root_(root),
        side_(side),
        contents_(contents),
        wanted_(wanted),
        index_(contents.manifest.index_by_path()),
        listed_(contents.size()) {}

  std::vector<TreeDifference> find() {
    for (std::uint64_t i = 0; i < contents_.size(); ++i) {
      if (stop_requested()) throw stopped_error(root_.name_of(""));
      if (!wanted_.entry(i) || !lies_here(contents_.entry(i))) continue;
      try {
        check(i);
      } catch (const Error& error) {
        found_.push_back({i, error});
      }
    }
    report_strays();
    return std::move(found_);
  }

 private:
  // An encrypted tree has its links in the manifest alone.
  [[nodiscard]] bool lies_here(const Entry& entry) const {
    return side_ == TreeSide::plain ? entry.kind != EntryKind::file : entry.kind != EntryKind::link;
  }

  void check(std::uint64_t index) {
    const Entry& entry = contents_.entry(index);
    // What lies behind a link that has taken a folder's place does not count.
    const bool reachable = !absent_folders_.contains(parent_of(entry.path));
    const auto status = reachable ? root_.status_of(path_on(side_, entry)) : std::nullopt;
    if (auto difference = difference_of(root_, side_, entry, status)) {
      difference->index = index;
      found_.push_back(*difference);
      if (entry.kind == EntryKind::folder) absent_folders_.insert(entry.path);
    } else if (entry.kind == EntryKind::folder) {
      for (const std::string& path : root_.list(entry.path)) match(path);
    }
  }

  void match(const std::string& path) {
    const bool suffixed = side_ == TreeSide::encrypted && path.ends_with(".enc");
    const std::string_view plain = std::string_view(path).substr(0, path.size() - (suffixed ? 4 : 0));
    for (const std::string_view candidate : {std::string_view(path), plain}) {
      const auto found = index_.find(candidate);
      if (found == index_.end()) continue;
      const Entry& entry = contents_.entry(found->second);
      if (path_on(side_, entry) != path || (side_ == TreeSide::encrypted && entry.kind > EntryKind::file))
        continue;
      listed_[found->second] = true;
      return;
    }
    if (wanted_.path(plain) && !belongs_to_the_place(path)) strays_.push_back(path);
  }

  // A tree at the top of a volume shares it with these. In an original, though, lost+found may hold data.
  [[nodiscard]] bool belongs_to_the_place(const std::string& path) const {
    if (side_ == TreeSide::encrypted) return path == "lost+found" || is_working_file(path);
    std::error_code fault;
    return path == "lost+found" && std::filesystem::is_directory(root_.name_of(path), fault) &&
           (std::filesystem::is_empty(root_.name_of(path), fault) || fault == std::errc::permission_denied);
  }

  void report_strays() {
    if (side_ == TreeSide::encrypted) {
      const Path envelope = envelope_inside(root_.name_of(""));
      // The last is left by a rewrap that was killed.
      for (const Path& own : {manifest_path(root_.name_of("")), envelope, companion_of(envelope, "new")})
        std::erase(strays_, own.filename());
    }
    // A file system that ignores case may list an entry under another spelling than it was given.
    std::unordered_set<std::string> respelt;
    for (std::uint64_t i = 1; i < contents_.size() && !strays_.empty(); ++i) {
      if (!listed_[i] && is_there(contents_.entry(i)))
        respelt.insert(fold_case(path_on(side_, contents_.entry(i))));
    }
    for (const std::string& path : strays_) {
      if (!respelt.empty() && respelt.contains(fold_case(path))) continue;
      found_.push_back(
          {std::nullopt,
           {ErrorKind::unlisted, root_.name_of(path), fmt::format("is not in {}", contents_.name_of_list()),
            side_ == TreeSide::plain
                ? "keep the original; if this was left out on purpose, give the same --exclude here"
                : "it was added or renamed after the tree was encrypted; move it out of the tree"}});
    }
  }

  [[nodiscard]] bool is_there(const Entry& entry) const try {
    return (side_ == TreeSide::plain || entry.kind <= EntryKind::file) &&
           root_.status_of(path_on(side_, entry));
  } catch (const Error&) {
    return false;  // `check` has reported it
  }

  const Folder& root_;
  TreeSide side_;
  const Contents& contents_;
  const Wanted& wanted_;
  std::unordered_map<std::string_view, std::uint64_t> index_;
  std::vector<bool> listed_;  // for each entry, whether its folder lists it under its exact name
  std::unordered_set<std::string_view> absent_folders_;
  std::vector<std::string> strays_;
  std::vector<TreeDifference> found_;
};

}  // namespace

std::vector<TreeDifference> find_differences(const Folder& root, TreeSide side, const Contents& contents,
                                             const Wanted& wanted) {
  return DifferenceFinder(root, side, contents, wanted).find();
}

std::optional<TreeDifference> difference_of(const Folder& root, TreeSide side, const Entry& entry,
                                            const std::optional<FileStatus>& status) {
  const bool encrypted = side == TreeSide::encrypted;
  const auto difference = [&](ErrorKind kind, const std::string& cause,
                              const char* hint = "restore it from another copy of the tree") {
    return TreeDifference{
        std::nullopt,
        {kind, root.name_of(path_on(side, entry)), cause, encrypted ? hint : "keep the original"}};
  };
  if (!status) return difference(ErrorKind::missing, "is missing");
  constexpr std::array<mode_t, 5> types{S_IFDIR, S_IFREG, S_IFLNK, 0, S_IFREG};  // by EntryKind
  if ((status->st_mode & S_IFMT) != types.at(static_cast<std::size_t>(entry.kind))) {
    const std::string cause = "is another kind of file than the manifest says";
    if (!S_ISLNK(status->st_mode)) return difference(ErrorKind::differs, cause);
    if (!encrypted) {
      return difference(
          ErrorKind::differs,
          cause + (root.follows_links() ? ": a symbolic link to nothing"
                                        : ": a symbolic link, which only --follow-links follows"));
    }
    return difference(ErrorKind::differs, cause + ": a symbolic link, and those are never followed",
                      copy_through_links_hint);
  }
  if (entry.kind == EntryKind::link && root.read_link(entry.path) != entry.data)
    return difference(ErrorKind::differs, "is a symbolic link with another target than the manifest gives");
  const std::uint64_t size = encrypted ? entry.encrypted_size() : entry.size;
  if (entry.kind != EntryKind::file || size_of(*status) == size) return std::nullopt;
  const ErrorKind kind = encrypted && size_of(*status) < size ? ErrorKind::truncated : ErrorKind::differs;
  return TreeDifference{
      std::nullopt,
      difference(kind, fmt::format("has {} bytes, where the manifest says {}", status->st_size, size)).error,
      true};
}

}  // namespace aes_cluster
