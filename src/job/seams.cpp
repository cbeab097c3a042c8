#include "job/pass.hpp"

namespace aes_cluster {
namespace {

constexpr std::uint64_t largest_page_bytes = 64 * kib;

void check_ends_of(const Pass& pass, const ItemUnits& slice) {
  const Plan plan = pass.plan_of(slice.index);
  const std::unique_ptr<ItemReader> reader = pass.open_input(slice.index, {});
  const std::unique_ptr<Writer> writer = pass.open_output(slice.index, {});
  const std::uint64_t margin = divide_up(largest_page_bytes, output_unit_bytes(plan.cipher.mode));
  for (const Range run : slice.units.ranges()) {
    for (const std::uint64_t seam : {run.begin, run.end}) {
      // No other rank writes beyond the two ends of the file.
      if (seam == plan.units().begin || seam == plan.units().end) continue;
      const ComputedFragment around = compute_on_cpu(
          *reader, plan, overlap({seam - std::min(seam, margin), seam + margin}, plan.units()));
      writer->put(around.fragment.output.begin, around.bytes);
    }
  }
}

}  // namespace

void check_seams(const Pass& pass, const std::vector<Share>& written) {
  for (const Share& share : written) {
    // A seam inside a unit is then checked from that unit's start by one rank, and from its end by the other.
    const ItemUnits slice{share.index, share.units_with_straddling()};
    const Item& item = pass.work.items[slice.index];
    const bool shared = slice.units != RangeSet(pass.layout_of(slice.index).units());
    // A doubtful item is read back in full.
    if (shared && !item.skipped() && item.state != State::disproved &&
        !pass.reports.findings.doubtful.contains(slice.index))
      pass.attempt(slice.index, [&] { check_ends_of(pass, slice); });
  }
}

}  // namespace aes_cluster
