#include "job/work_list.hpp"

namespace aes_cluster {

bool fails_every_item(const Error& error) {
  const int cause = error.system_cause();
  return cause == ENOSPC || cause == EDQUOT || cause == EROFS || cause == EMFILE || cause == ENOMEM ||
         error.kind() == ErrorKind::busy;
}

void WorkList::add(Entry entry, Item item) {
  manifest.entries.push_back(std::move(entry));
  items.push_back(item);
}

void WorkList::turn_into_rekey(const Format& format) {
  direction = Direction::encrypt;
  rekeys = true;
  for (Entry& each : manifest.entries)
    old_headers.push_back(each.kind == EntryKind::file ? std::exchange(each.data, "") : "");
  if (!single) {
    manifest.entries[0].data = TreeOrigin::of(manifest, "").path;  // the new tree has an identity of its own
    return;
  }
  const Message message = format.begin();
  manifest.entries[0].data = message.header;
  single->plan = resealing_plan(single->plan, message.plan.cipher);
}

void WorkList::fail(std::uint64_t index, const Error& error) {
  if (!items[index].skipped()) failures.push_back(error);
  items[index].state = Item::State::skipped;
  manifest.partial.erase(index);
}

void WorkList::start_again(std::uint64_t index) {
  items[index] = {};
  manifest.partial.erase(index);
  if (direction == Direction::encrypt) manifest.entries[index].data.clear();
}

void WorkList::turn_into_file(std::uint64_t index) {
  Entry& link = manifest.entries[index];
  const Entry& file = entry(pack->first_name_of(index));
  link.kind = EntryKind::file;
  link.mode = file.mode;
  link.size = file.size;
  link.data.clear();
}

bool WorkList::has_any(bool Item::*flag) const {
  return std::ranges::any_of(items, [&](const Item& item) { return item.*flag && !item.skipped(); });
}

Plan WorkList::layout_of(std::uint64_t index) const {
  if (single) return single->plan;
  if (pack) {
    Plan plan = pack->plan;
    plan.window = pack->layout.members[pack->first_name_of(index)].data;
    // Every item needs a unit, and an empty window at the edge of a chunk would have none.
    if (plan.window.empty()) plan.window = {1, 1};
    return plan;
  }
  const bool only_opens = items[index].output_only;
  const Plan plan =
      cobblestone_layout(only_opens || rekeys ? Direction::decrypt : direction, entry(index).size);
  return rekeys && !only_opens ? resealing_plan(plan, {}) : plan;
}

RangeSet WorkList::written_units(std::uint64_t index) const {
  if (const auto found = manifest.partial.find(index); found != manifest.partial.end()) return found->second;
  const Item& item = items[index];
  const bool whole = item.state == Item::State::done || (item.resumed && !single);
  return whole ? RangeSet(layout_of(index).units()) : RangeSet();
}

RangeSet WorkList::unwritten_units(std::uint64_t index) const {
  if (is_pipe()) return RangeSet({0, unbounded / 2});  // it is read until it ends
  return written_units(index).missing_from(layout_of(index).units());
}

std::vector<std::uint64_t> WorkList::large_files_where(
    const std::function<bool(std::uint64_t)>& holds) const {
  std::vector<std::uint64_t> files;
  for (std::uint64_t i = 0; i < size(); ++i) {
    if (is_waiting_file(i) && !is_small(i) && holds(i)) files.push_back(i);
  }
  return files;
}

std::uint64_t WorkList::written_bytes() const {
  std::uint64_t bytes = 0;
  for (std::uint64_t i = 0; i < size(); ++i) {
    if (is_wanted(i, EntryKind::file)) bytes += layout_of(i).plaintext_bytes(written_units(i));
  }
  return bytes;
}

std::uint64_t WorkList::wanted_bytes() const {
  if (single) return single->plan.fragment(single->plan.units()).plaintext_bytes();
  std::uint64_t bytes = 0;
  for (std::uint64_t i = 0; i < size(); ++i) bytes += is_wanted(i, EntryKind::file) ? data_bytes(i) : 0;
  return bytes;
}

std::string WorkList::output_path(std::uint64_t index) const {
  return direction == Direction::encrypt ? entry(index).encrypted_path() : entry(index).path;
}

std::unordered_map<std::string_view, std::uint64_t> WorkList::index_by_path() const {
  std::unordered_map<std::string_view, std::uint64_t> index(size());
  for (std::uint64_t i = 0; i < size(); ++i) index.emplace(entry(i).path, i);
  return index;
}

}  // namespace aes_cluster
