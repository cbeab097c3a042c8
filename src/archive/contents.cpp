#include "archive/contents.hpp"

#include <fmt/core.h>

#include "compression/compressed_message.hpp"

namespace aes_cluster {
namespace {

template <class Value>
const Value* value_in(const std::map<std::uint64_t, Value>& values, std::uint64_t index) {
  const auto found = values.find(index);
  return found == values.end() ? nullptr : &found->second;
}

const char* damaged_or_cut(bool at_end) { return at_end ? "damaged, truncated or extended" : "damaged"; }

constexpr const char* hint_for_an_entry = "use another copy; decrypt --salvage recovers the rest of it";

}  // namespace

std::uint64_t Contents::first_name_of(std::uint64_t index) const {
  const std::uint64_t* const first = value_in(extras.first_names, index);
  return first != nullptr ? *first : index;
}

const Extents* Contents::extents_of(std::uint64_t index) const {
  return value_in(extras.extents, first_name_of(index));
}

const FileAttributes* Contents::attributes_of(std::uint64_t index) const {
  const FileAttributes* const attributes = value_in(extras.attributes, first_name_of(index));
  return attributes != nullptr && !attributes->empty() ? attributes : nullptr;
}

std::uint64_t Contents::data_bytes(std::uint64_t index) const {
  const Extents* const extents = extents_of(index);
  return extents != nullptr ? extents->data_bytes() : entry(first_name_of(index)).size;
}

Plan Contents::layout_of(std::uint64_t index) const {
  if (shape == Shape::message) return plan;
  if (shape == Shape::encrypted_tree && entry(index).is_compressed())
    return expanding_plan({Mode::open, {}}, entry(index).size);
  if (shape != Shape::pack)
    return cobblestone_layout(shape == Shape::plain_tree ? Direction::encrypt : Direction::decrypt,
                              entry(index).size);
  Plan own = plan;
  own.window = extras.windows[first_name_of(index)];
  // Every item needs a unit, and an empty window at the edge of a chunk would have none.
  if (own.window.empty()) own.window = {1, 1};
  return own;
}

const std::string& Contents::header_of(std::uint64_t index) const {
  if (shape != Shape::encrypted_tree) return header;
  return old_headers.empty() ? entry(index).data : old_headers.at(index);
}

std::string Contents::name_of(const Entry& entry) const {
  if (entry.path.empty()) return name;
  return Path(name) / (shape == Shape::encrypted_tree ? entry.encrypted_path() : entry.path);
}

void Contents::turn_into_file(std::uint64_t index) {
  Entry& link = manifest.entries[index];
  const Entry& file = entry(first_name_of(index));
  link.kind = EntryKind::file;
  link.mode = file.mode;
  link.size = file.size;
  link.data.clear();
}

void Contents::make_room_for_new_headers() {
  for (Entry& each : manifest.entries)
    old_headers.push_back(each.is_file() ? std::exchange(each.data, "") : "");
  manifest.entries[0].data = TreeOrigin::of(manifest, "").path;
}

Contents contents_of_message(std::string name, const Plan& plan, std::string header) {
  Contents contents;
  contents.name = std::move(name);
  contents.plan = plan;
  contents.manifest.entries.push_back({.path = "", .kind = EntryKind::file, .data = header});
  contents.header = std::move(header);
  return contents;
}

Contents contents_of_message(const StoredMessage& stored, const Plan& plan, std::string header) {
  Contents contents = contents_of_message(stored.path().native(), plan, std::move(header));
  contents.stamp = stored.stamp();
  contents.metadata = stored.metadata();
  contents.has_writer = stored.had_writer();
  return contents;
}

Error first_damage_error(Shape shape, std::string_view name, const Fragment& fragment,
                         const RangeSet& damaged) {
  const std::uint64_t chunk = damaged.ranges().front().begin;
  const char* const plaintext = shape == Shape::pack ? "pack's tar" : "plaintext";
  if (fragment.expands) {
    const Error error = damaged_frame_error(name, chunk * chunk_bytes, plaintext);
    return shape == Shape::message ? error : error.with_hint(hint_for_an_entry);
  }
  const bool at_end = fragment.task.last && chunk + 1 == fragment.units().end;
  return {ErrorKind::damaged, name,
          fmt::format("{}: chunk {}, at byte {} of the {}, fails authentication", damaged_or_cut(at_end),
                      chunk, chunk * chunk_bytes, plaintext),
          shape == Shape::message
              ? "use another copy; verify lists all the damage, and decrypt --salvage recovers the rest"
              : hint_for_an_entry};
}

Error all_damage_error(Shape shape, std::string_view name, const Plan& plan, const RangeSet& damaged,
                       std::uint64_t lost_bytes) {
  return {
      ErrorKind::damaged, name,
      plan.expands ? fmt::format("damaged: the compressed frames with {} bytes of plaintext fail "
                                 "authentication, or do not expand",
                                 lost_bytes)
                   : fmt::format("{}: {} of {} chunks ({} bytes of plaintext) fail authentication",
                                 damaged_or_cut(damaged.ranges().back().end == plan.whole().units()),
                                 damaged.size(), plan.units().size(), lost_bytes),
      shape == Shape::message ? "use another copy; decrypt --salvage recovers the rest" : hint_for_an_entry};
}

}  // namespace aes_cluster
