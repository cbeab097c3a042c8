#include "job/shares.hpp"

#include <bit>

#include "format/format.hpp"

namespace aes_cluster {
namespace {

constexpr std::uint64_t cost_of_opening = 16;  // in chunks

// It is a multiple of every page size. It is also more than a unit, so no unit is cut twice.
constexpr std::uint64_t finest_alignment_bytes = 64 * kib;

// The length of all the items, laid end to end.
std::uint64_t length_of(const std::vector<ItemUnits>& all) {
  std::uint64_t length = all.empty() ? 0 : cost_of_opening * (all.size() - 1);
  for (const ItemUnits& item : all) length += item.units.size();
  return length;
}

// Calls `action` for each item that an even share reaches, with the positions of the share among its units.
void for_each_item_in_share(const std::vector<ItemUnits>& all, unsigned rank, unsigned ranks,
                            const std::function<void(const ItemUnits&, Range positions)>& action) {
  const Range share = share_of(length_of(all), rank, ranks);
  std::uint64_t begin = 0;
  for (const ItemUnits& item : all) {
    const Range own = overlap({begin, begin + item.units.size()}, share);
    if (!own.empty()) action(item, {own.begin - begin, own.end - begin});
    begin += item.units.size() + cost_of_opening;
  }
}

// The places where one item's output may be cut.
class Boundaries {
 public:
  Boundaries(const Plan& plan, std::uint64_t alignment, std::uint64_t part_units)
      : plan_(plan), alignment_(alignment), part_units_(part_units) {}

  // The one that is nearest to the start of a unit. The output's end is given as `unbounded`, because the
  // last unit may lie there and have no bytes.
  [[nodiscard]] std::uint64_t nearest_to(std::uint64_t unit) const {
    const std::uint64_t part = unit / part_units_;
    const Range file{start_of(part * part_units_), start_of((part + 1) * part_units_)};
    const std::uint64_t offset = start_of(unit);
    const std::uint64_t before = offset - (offset - file.begin) % alignment_;
    const std::uint64_t after = std::min(before + alignment_, file.end);
    const std::uint64_t nearest = offset - before < after - offset ? before : after;
    return nearest == plan_.output_size() ? unbounded : nearest;
  }

  // The header counts as a part of the first unit.
  [[nodiscard]] std::uint64_t start_of(std::uint64_t unit) const {
    if (unit <= plan_.units().begin) return 0;
    return unit < plan_.units().end ? plan_.fragment({unit, unit + 1}).output.begin : plan_.output_size();
  }

  // The first unit that starts at this boundary or after it.
  [[nodiscard]] std::uint64_t first_unit_from(std::uint64_t boundary) const {
    return boundary == 0 || boundary == unbounded ? boundary : plan_.unit_at_output(boundary - 1) + 1;
  }

 private:
  const Plan& plan_;
  std::uint64_t alignment_;
  std::uint64_t part_units_;
};

// Two neighbours have the same position for the cut between them, so they move it to the same boundary.
Share move_to_boundaries(const ItemUnits& item, Range positions, const Boundaries& boundaries) {
  const auto cut_at = [&](std::uint64_t position) -> std::uint64_t {
    if (position == 0) return 0;
    if (position == item.units.size()) return unbounded;
    return boundaries.nearest_to(item.units.members({position, position + 1}).take_first().begin);
  };
  Share share{item.index, {}, {cut_at(positions.begin), cut_at(positions.end)}};
  if (share.output.empty()) return share;
  const Range own{boundaries.first_unit_from(share.output.begin),
                  boundaries.first_unit_from(share.output.end)};
  const bool begins_inside_unit = boundaries.start_of(own.begin) > share.output.begin;
  for (const Range run : item.units.ranges()) {
    share.units.add(overlap(run, own));
    // A unit that an earlier job has written is not among the item's, and nobody writes it again.
    if (begins_inside_unit && run.begin < own.begin && own.begin <= run.end) share.straddling = own.begin - 1;
  }
  return share;
}

}  // namespace

RangeSet Share::units_with_straddling() const {
  RangeSet all = units;
  if (straddling) all.add({*straddling, *straddling + 1});
  return all;
}

Range whole_pages_in(Range bytes, std::uint64_t part_units) {
  const auto page_around = [&](std::uint64_t offset) {
    Range file{0, unbounded};
    if (part_units != unbounded) {
      const std::uint64_t stride = sealed_chunk_offset(part_units);
      const std::uint64_t part =
          (std::max(offset, cobblestone_header_bytes) - cobblestone_header_bytes) / stride;
      file = {part == 0 ? 0 : cobblestone_header_bytes + part * stride,
              cobblestone_header_bytes + (part + 1) * stride};
    }
    const std::uint64_t begin = offset - (offset - file.begin) % finest_alignment_bytes;
    return Range{begin, std::min(begin + finest_alignment_bytes, file.end)};
  };
  const Range first = page_around(bytes.begin);
  const std::uint64_t begin = first.begin == bytes.begin ? first.begin : first.end;
  return {begin, std::max(begin, page_around(bytes.end).begin)};
}

std::uint64_t cut_alignment(std::uint64_t share_bytes, std::uint64_t stripe_bytes) {
  if (share_bytes < finest_alignment_bytes) return finest_alignment_bytes;
  // No file system has stripes that are not whole pages. Cuts at such places could also leave a gap of under
  // 8 bytes in a killed job's output, which --resume would take for damage.
  const bool known = stripe_bytes != 0 && stripe_bytes % (4 * kib) == 0;
  // Stripes are usually 1 MiB. A larger power of two suits those too, and also huge pages and larger stripes.
  // So one is taken where it changes a share by no more than 1 part in 256.
  const std::uint64_t wanted = known ? divide_up(finest_alignment_bytes, stripe_bytes) * stripe_bytes
                                     : std::clamp(std::bit_floor(share_bytes / 256), mib, 16 * mib);
  return wanted <= share_bytes ? wanted : std::bit_floor(share_bytes);
}

std::vector<Share> even_shares(const std::vector<ItemUnits>& all, unsigned rank, unsigned ranks) {
  std::vector<Share> shares;
  for_each_item_in_share(all, rank, ranks, [&](const ItemUnits& item, Range positions) {
    shares.push_back({item.index, item.units.members(positions)});
  });
  return shares;
}

std::vector<Share> striped_shares(const std::vector<ItemUnits>& all, unsigned rank, unsigned ranks,
                                  const OutputLayout& layout) {
  if (all.empty() || ranks == 1) return even_shares(all, rank, ranks);
  const std::uint64_t unit_bytes = output_unit_bytes(layout.plan_of(all.front().index).cipher.mode);
  const std::uint64_t alignment = cut_alignment(length_of(all) / ranks * unit_bytes, layout.stripe_bytes);
  std::vector<Share> shares;
  for_each_item_in_share(all, rank, ranks, [&](const ItemUnits& item, Range positions) {
    const Plan plan = layout.plan_of(item.index);
    Share share = move_to_boundaries(item, positions, {plan, alignment, layout.part_units});
    if (!share.units.empty() || share.straddling) shares.push_back(std::move(share));
  });
  return shares;
}

}  // namespace aes_cluster
