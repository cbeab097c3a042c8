#include "tree/work_list.hpp"

#include <algorithm>

#include "io/folder.hpp"

namespace aes_cluster {
namespace {

constexpr const char* complete_it =
    "complete the encrypted tree with encrypt --resume, or with encrypt --update or rekey --resume if one of "
    "those left it so";

}  // namespace

bool fails_every_item(const Error& error) {
  const int cause = error.system_cause();
  return cause == ENOSPC || cause == EDQUOT || cause == EROFS || cause == EMFILE || cause == ENOMEM ||
         error.kind() == ErrorKind::busy;
}

void WorkList::add(Entry entry, Item item) {
  manifest.entries.push_back(std::move(entry));
  items.push_back(item);
}

void WorkList::take_output(std::uint64_t index, const Entry& written) {
  Entry& own = manifest.entries[index];
  own.data = written.data;
  // An input that is encrypted has its own coding, which a rekey keeps.
  if (shape != Shape::plain_tree) return;
  own.coding = written.coding;
  own.stream_bytes = written.stream_bytes;
}

void WorkList::fail(std::uint64_t index, const Error& error) {
  if (!items[index].skipped()) failures.push_back(error);
  items[index].state = State::failed;
  manifest.partial.erase(index);
  leftovers.erase(index);
}

void WorkList::for_each_to_write(EntryKind kind,
                                 const std::function<void(std::uint64_t, const Entry&)>& action) {
  for (std::uint64_t i = 0; i < size(); ++i) {
    try {
      if (is_wanted(i, kind) && !items[i].is_published()) action(i, entry(i));
    } catch (const Error& error) {
      if (fails_every_item(error)) throw;
      fail(i, error);
    }
  }
}

bool WorkList::has_partial_output(std::uint64_t index) const {
  const Item item = items[index];
  if (!is_wanted(index, EntryKind::file) || item.is_published() || item.state == State::disproved)
    return false;
  if (leftovers.contains(index)) return true;
  if (const auto begun = manifest.partial.find(index); begun != manifest.partial.end())
    return !begun->second.empty();
  return item.state == State::written || item.state == State::done;
}

bool WorkList::has_any(State state) const {
  return std::ranges::any_of(items, [&](const Item& item) { return item.state == state && !item.skipped(); });
}

bool WorkList::has_any(Action action) const { return std::ranges::count(items, action, &Item::action) != 0; }

Wanted WorkList::wanted() const {
  return {[this](std::uint64_t index) { return !items[index].skipped(); },
          [this](std::string_view path) { return selection.includes(path); },
          selection.everything() && !has_any(Action::skip)};
}

void select_entries(WorkList& work, const Path& files_from, const ExclusionSpec& exclusions,
                    const Path& original) {
  if (!files_from.empty() || exclusions.given()) {
    const Path plain_root = !original.empty() ? original
                            : work.shape == Shape::pack
                                ? Path(work.extras.root_name)
                                : Path(folder_of(Path(work.name) / "")).replace_extension();
    const Selection::Exists exists = [index = work.manifest.index_by_path()](const std::string& path) {
      return index.contains(path);
    };
    work.selection = Selection::read(files_from, plain_root, exists);
    work.selection.exclude(Exclusions::read(exclusions), plain_root, exists);
  }
  for (std::uint64_t i = 0; i < work.size(); ++i) {
    const Entry& entry = work.entry(i);
    work.selection.mark_found(entry.path);
    if (i != 0 && !work.selection.meet(entry.path, entry.kind == EntryKind::folder)) {
      work.items[i].action = Action::skip;
    } else if (entry.kind == EntryKind::missing) {
      work.fail(i,
                {ErrorKind::missing, work.name_of(i), "is missing: it could not be encrypted", complete_it});
    }
  }
  const char* const correct_it = "list the names that the files had before encryption, one on each line";
  for (const Error& error : work.selection.unfound_errors(work.name, work.name_of_list(), correct_it))
    work.failures.push_back(error);
  if (!work.manifest.complete && work.selection.everything() && work.failures.empty())
    work.failures.emplace_back(ErrorKind::incomplete, work.name,
                               "is incomplete: the job that encrypted it had failures", complete_it);
}

std::uint64_t drop_excluded_entries(WorkList& work) {
  std::erase_if(work.items, [](Item item) { return item.action == Action::skip; });
  return std::erase_if(work.manifest.entries,
                       [&](const Entry& entry) { return !work.selection.includes(entry.path); });
}

void give_data_to_hard_links(WorkList& work, bool to_all) {
  std::map<std::uint64_t, std::uint64_t> stand_ins;
  for (const auto& [link, file] : work.extras.first_names) {
    if (work.items[link].skipped() || (!to_all && !work.items[file].skipped())) continue;
    const auto [stand_in, is_first] = stand_ins.emplace(file, link);
    if (is_first || to_all) {
      work.turn_into_file(link);
    } else {
      work.manifest.entries[link].data = work.entry(stand_in->second).path;
    }
  }
}

}  // namespace aes_cluster
