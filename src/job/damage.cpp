#include "job/damage.hpp"

#include <fmt/core.h>

namespace aes_cluster {
namespace {

const char* damaged_or_cut(bool at_end) { return at_end ? "damaged, truncated or extended" : "damaged"; }

constexpr const char* tree_hint = "use another copy; decrypt --salvage recovers the rest of it";

// Where some damaged chunks lie in the plaintext of a message, or in their own file of a pack.
std::vector<Range> lost_ranges(const WorkList& work, std::uint64_t index, const Plan& plan, Range chunks) {
  const Range bytes = plan.fragment(chunks).output;
  if (const Extents* const extents = work.extents_of(index)) return extents->in_file(bytes);
  const std::uint64_t start = work.pack ? 0 : plan.window.begin;
  return {{start + bytes.begin, start + bytes.end}};
}

}  // namespace

Error first_damage_error(const WorkList& work, std::string_view name, const Fragment& fragment,
                         const RangeSet& damaged) {
  const std::uint64_t chunk = damaged.ranges().front().begin;
  const bool at_end = fragment.task.last && chunk + 1 == fragment.units().end;
  return {ErrorKind::damaged, name,
          fmt::format("{}: chunk {}, at byte {} of the {}, fails authentication", damaged_or_cut(at_end),
                      chunk, chunk * chunk_bytes, work.pack ? "pack's tar" : "plaintext"),
          work.single
              ? "use another copy; verify lists all the damage, and decrypt --salvage recovers the rest"
              : tree_hint};
}

std::optional<Error> list_damage(WorkList& work, const Input& input, bool salvages, Console& console) {
  std::optional<Error> error;
  for (const auto& [index, chunks] : work.damaged) {
    const Plan plan = work.layout_of(index);
    const std::string name = input.name_of(work, index);
    std::uint64_t lost = 0;
    for (const Range range : chunks.ranges()) {
      for (const Range bytes : lost_ranges(work, index, plan, range)) {
        console.list(
            fmt::format("damaged: {}:{}{}", bytes.begin, bytes.size(), work.single ? "" : " " + name));
        lost += bytes.size();
      }
    }
    error.emplace(ErrorKind::damaged, name,
                  fmt::format("{}: {} of {} chunks ({} bytes of plaintext) fail authentication",
                              damaged_or_cut(chunks.ranges().back().end == plan.whole().units()),
                              chunks.size(), plan.units().size(), lost),
                  work.single ? "use another copy; decrypt --salvage recovers the rest" : tree_hint);
    if (work.single) continue;
    work.items[index].salvaged =
        salvages && work.items[index].state == Item::State::done && !work.items[index].published;
    work.failures.push_back(
        !work.items[index].salvaged
            ? *error
            : Error(fmt::format("{}; it is saved with zeros for those, and .salvaged added to its name",
                                error->what()),
                    error->with_hint("use another copy").details()));
    work.items[index].state = Item::State::skipped;
  }
  if (!work.single) return std::nullopt;
  const Plan& plan = work.single->plan;
  return plan.truncated() && plan.window.end == unbounded ? truncation_error(work.name, plan) : error;
}

}  // namespace aes_cluster
