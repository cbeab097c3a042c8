#include "engine/cpu_engine.hpp"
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
      const Fragment fragment =
          plan.fragment(overlap({seam - std::min(seam, margin), seam + margin}, plan.units()));
      std::vector<std::uint8_t> input(fragment.task.input_bytes);
      std::vector<std::uint8_t> output(fragment.task.output_bytes());
      reader->read(plan, fragment.units(), input);
      fragment.pad(input);
      run_on_cpu(fragment.task, input, output);
      writer->put(fragment.output.begin, Bytes(output).subspan(fragment.skipped, fragment.output.size()));
    }
  }
}

}  // namespace

void check_seams(const Pass& pass, const std::vector<ItemUnits>& written) {
  for (const ItemUnits& slice : written) {
    const Item& item = pass.work.items[slice.index];
    const bool shared = slice.units != RangeSet(pass.work.layout_of(slice.index).units());
    // A doubtful item is read back in full.
    if (shared && !item.skipped() && !item.disproved && !item.doubtful)
      pass.attempt(slice.index, [&] { check_ends_of(pass, slice); });
  }
}

}  // namespace aes_cluster
