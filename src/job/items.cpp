#include "job/items.hpp"

namespace aes_cluster {

Plan Items::layout_of(std::uint64_t index) const {
  if (work.items[index].action == Action::authenticate)
    return cobblestone_layout(Direction::decrypt, work.entry(index).size);
  const Plan plan = work.layout_of(index);
  return spec.operation == Operation::rekey ? resealing_plan(plan, {}) : plan;
}

RangeSet Items::written_units(std::uint64_t index) const {
  if (const auto found = work.manifest.partial.find(index); found != work.manifest.partial.end())
    return found->second;
  const State state = work.items[index].state;
  return state == State::written || state == State::done ? RangeSet(layout_of(index).units()) : RangeSet();
}

RangeSet Items::unwritten_units(std::uint64_t index) const {
  if (is_pipe) return RangeSet({0, unbounded / 2});  // it is read until it ends
  return written_units(index).missing_from(layout_of(index).units());
}

std::vector<std::uint64_t> Items::large_files_where(const std::function<bool(std::uint64_t)>& holds) const {
  std::vector<std::uint64_t> files;
  for (std::uint64_t i = 0; i < work.size(); ++i) {
    if (work.is_pending_file(i) && !work.is_small(i) && holds(i)) files.push_back(i);
  }
  return files;
}

std::uint64_t Items::bytes_of_item(std::uint64_t index) const {
  const Plan plan = layout_of(index);
  return plan.fragment(plan.units()).plaintext_bytes();
}

std::uint64_t Items::written_bytes() const {
  std::uint64_t bytes = 0;
  for (std::uint64_t i = 0; i < work.size(); ++i) {
    if (work.is_wanted(i, EntryKind::file)) bytes += layout_of(i).plaintext_bytes(written_units(i));
  }
  return bytes;
}

std::uint64_t Items::wanted_bytes() const {
  std::uint64_t bytes = 0;
  for (std::uint64_t i = 0; i < work.size(); ++i)
    bytes += work.is_wanted(i, EntryKind::file) ? bytes_of_item(i) : 0;
  return bytes;
}

}  // namespace aes_cluster
