#include "job/items.hpp"

#include "compression/slab.hpp"

namespace aes_cluster {

Plan Items::layout_of(std::uint64_t index) const {
  // Neither checking the tags of a file nor rekeying it needs its stream expanded.
  const auto as_sealed = [&] {
    return cobblestone_layout(Direction::decrypt, work.entry(index).plaintext_bytes());
  };
  if (work.items[index].action == Action::authenticate) return as_sealed();
  const Plan plan = work.layout_of(index);
  return spec.operation == Operation::rekey ? resealing_plan(plan.expands ? as_sealed() : plan, {}) : plan;
}

bool Items::compresses(std::uint64_t index) const {
  return spec.operation == Operation::encrypt && work.entry(index).is_compressed() &&
         work.items[index].action != Action::authenticate;
}

bool Items::expands_any() const {
  if (writes_ciphertext(spec.operation)) return false;
  for (std::uint64_t i = 0; i < work.size(); ++i) {
    if (work.is_wanted(i, EntryKind::file) && (work.plan.expands || work.entry(i).is_compressed()))
      return true;
  }
  return false;
}

std::uint64_t Items::output_bytes_of(std::uint64_t index) const {
  const Entry& entry = work.entry(index);
  return compresses(index) && entry.stream_bytes != 0 ? entry.encrypted_size()
                                                      : layout_of(index).output_size();
}

RangeSet Items::saved_units(std::uint64_t index) const {
  RangeSet units = written_units(index);
  if (const auto found = work.leftovers.find(index); found != work.leftovers.end())
    units.add({0, found->second.slabs * slab_units});
  return units;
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
  if (!work.is_message() && work.entry(index).is_compressed()) return work.entry(index).size;
  const Plan plan = layout_of(index);
  return plan.fragment(plan.units()).plaintext_bytes();
}

std::uint64_t Items::written_bytes() const {
  std::uint64_t bytes = 0;
  for (std::uint64_t i = 0; i < work.size(); ++i) {
    if (!work.is_wanted(i, EntryKind::file)) continue;
    const Plan plan = layout_of(i);
    const RangeSet saved = saved_units(i);
    bytes += saved == RangeSet(plan.units()) ? bytes_of_item(i) : plan.plaintext_bytes(saved);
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
