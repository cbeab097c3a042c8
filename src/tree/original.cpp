#include "tree/original.hpp"

#include <algorithm>

#include "archive/tree_differences.hpp"
#include "tree/links.hpp"
#include "tree/survey.hpp"

namespace aes_cluster {
namespace {

// Whoever deletes the original after this check may take the data behind these for saved.
void warn_of_outside_links(const Folder& original, const WorkList& work, Console& console) {
  constexpr std::uint64_t most_named = 20;
  const Path real_root = std::filesystem::canonical(original.name_of(""));
  Tally others{"a symbolic link that leads out of the tree was compared, but what it points to is not saved"};
  std::uint64_t named = 0;
  for (std::uint64_t i = 0; i < work.size(); ++i) {
    const Entry& entry = work.entry(i);
    if (!work.is_wanted(i, EntryKind::link) || !leads_outside(real_root, entry.path, entry.data)) continue;
    if (++named > most_named) {
      others.add(entry.path);
    } else {
      console.warn(fmt::format("warning: {}: {}: {}", original.name_of(entry.path), others.what, entry.data));
    }
  }
  if (others.count != 0) console.warn(others.warning(original));
}

}  // namespace

void compare_names(const Folder& original, WorkList& work, Console& console) {
  Sieve sieve(original);
  constexpr std::uint64_t most_opened = 100;  // in a copy that was made without its times, all of them differ
  std::uint64_t opened = 0;
  for (std::uint64_t i = 1; i < work.size(); ++i) {
    const Entry& entry = work.entry(i);
    if (work.items[i].skipped()) continue;
    const auto status = status_if_examinable(original, entry.path);
    if (status) sieve.sift(entry.path, *status, work.selection);
    // A job whose output went elsewhere may have stored a log that later jobs have written over and left out.
    if (status && entry.is_file() && !same_time(status->st_mtim, entry.modified) && ++opened <= most_opened)
      sieve.sift_earlier_log(entry.path, work.selection);
    if (!work.selection.includes(entry.path)) work.items[i].action = Action::accept;
  }
  const auto is_compared = [&](std::uint64_t index) {
    return !work.items[index].skipped() && work.items[index].action != Action::accept;
  };
  // Once the check is sure to fail, no more strays are opened: the wrong folder would have a great many.
  bool has_stray = false;
  const auto is_stray = [&](std::string_view name) {
    const std::string path(name);
    if (const auto status = status_if_examinable(original, path)) sieve.sift(path, *status, work.selection);
    if (!has_stray && work.selection.includes(path)) sieve.sift_earlier_log(path, work.selection);
    has_stray = has_stray || work.selection.includes(path);
    return work.selection.includes(path);
  };
  for (const TreeDifference& found :
       find_differences(original, TreeSide::plain, work, {is_compared, is_stray}))
    work.failures.push_back(found.error);

  // A list that find made names the sockets too.
  std::erase_if(work.failures, [&](const Error& error) {
    return error.kind() == ErrorKind::not_found &&
           work.selection.excludes(Path(error.path()).lexically_relative(work.name).native());
  });
  for (const std::string& warning : sieve.warnings()) console.warn(warning);
  if (!original.follows_links()) warn_of_outside_links(original, work, console);
}

std::vector<std::uint64_t> without_harmless_changes(const Folder& original, WorkList& work,
                                                    std::vector<std::uint64_t> changed) {
  if (changed.empty()) return changed;
  Sieve sieve(original);
  const auto known = work.manifest.index_by_path();
  std::erase_if(changed, [&](std::uint64_t index) {
    const Entry& entry = work.entry(index);
    const auto status = status_if_examinable(original, entry.path);
    return entry.kind == EntryKind::folder && status && S_ISDIR(status->st_mode) &&
           sieve.new_names_in(entry.path, known, work.selection).empty() && work.selection.may_exclude();
  });
  return changed;
}

}  // namespace aes_cluster
