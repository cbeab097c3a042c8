#include "job/damage.hpp"

#include <fmt/core.h>

namespace aes_cluster {
namespace {

// Where some damaged chunks lie in the plaintext of a message, or in their own file of a tree or a pack.
std::vector<Range> lost_ranges(const WorkList& work, std::uint64_t index, const Plan& plan, Range chunks) {
  const Range bytes = plan.fragment(chunks).output;
  if (const Extents* const extents = work.extents_of(index)) return extents->in_file(bytes);
  const std::uint64_t start = work.is_message() ? plan.window.begin : 0;
  return {{start + bytes.begin, start + bytes.end}};
}

Error list_damage_of(const Items& items, std::uint64_t index, const RangeSet& chunks, Console& console) {
  const WorkList& work = items.work;
  const Plan plan = items.layout_of(index);
  const std::string where = work.is_message() ? "" : fmt::format(" {}", work.name_of(index));
  std::uint64_t lost = 0;
  for (const Range range : chunks.ranges()) {
    for (const Range bytes : lost_ranges(work, index, plan, range)) {
      console.list(fmt::format("damaged: {}:{}{}", bytes.begin, bytes.size(), where));
      lost += bytes.size();
    }
  }
  return all_damage_error(work.shape, work.name_of(index), plan, chunks, lost);
}

}  // namespace

std::optional<Error> list_damage(const Items& items, const std::map<std::uint64_t, RangeSet>& damaged,
                                 Console& console) {
  WorkList& work = items.work;
  if (work.is_message()) {
    const auto error =
        damaged.empty() ? std::nullopt : std::optional(list_damage_of(items, 0, damaged.at(0), console));
    const Plan plan = items.layout_of(0);
    return plan.truncated() && plan.window.end == unbounded ? truncation_error(work.name, plan) : error;
  }
  for (const auto& [index, chunks] : damaged) {
    const Error error = list_damage_of(items, index, chunks, console);
    Item& item = work.items[index];
    const bool is_saved = items.spec.input.salvage && item.state == State::done && !item.is_published();
    work.failures.push_back(
        !is_saved ? error
                  : Error(fmt::format("{}; it is saved with zeros for those, and .salvaged added to its name",
                                      error.what()),
                          error.with_hint("use another copy").details()));
    item.state = is_saved ? State::salvaged : State::failed;
  }
  return std::nullopt;
}

}  // namespace aes_cluster
