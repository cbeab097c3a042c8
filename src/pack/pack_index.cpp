#include "pack/pack_index.hpp"

#include "format/encoding.hpp"
#include "pack/tar_header.hpp"

namespace aes_cluster {
namespace {

constexpr std::string_view index_title = "aes_cluster pack index ";
constexpr std::string_view index_first_line = "aes_cluster pack index 1\n";

// An index that was extracted and put in another tar describes the wrong offsets. Its owner's name tells it
// from one that is in its own pack, since tar replaces that name by a real user's.
constexpr const char* index_owner = "aes_cluster";
constexpr std::size_t owner_name_offset = 265;  // in a tar header

Error invalid_index(std::string_view name) {
  return {ErrorKind::damaged, name, "its index does not describe a tree that can be restored safely",
          "ask whoever made it for another"};
}

void place_members(PackIndex& index, std::uint64_t start, std::string_view name) {
  PackLayout& layout = index.layout;
  for (std::uint64_t i = 0; i < layout.members.size(); ++i) {
    const Entry& entry = index.manifest.entries[i];
    const Extents* const extents = layout.extents_of(i);
    const std::uint64_t size = entry.kind != EntryKind::file ? 0
                               : extents != nullptr          ? extents->data_bytes()
                                                             : entry.size;
    PackMember& member = layout.members[i];
    member.data = {start + member.header_bytes, start + member.header_bytes + size};
    start = member.end();
    Plan plan = cobblestone_layout(Direction::encrypt, 0);
    set_input_size(plan, start + tar_end_bytes, name);  // refuses what the format cannot hold
  }
  layout.tar_bytes = start + tar_end_bytes;
}

void encode_member(Encoder& out, const PackLayout& layout, std::uint64_t index) {
  out.number(layout.members[index].header_bytes);
  const Extents* const extents = layout.extents_of(index);
  out.number(extents != nullptr);
  if (extents != nullptr) {
    out.number(extents->ranges().size());
    for (const Range range : extents->ranges()) {
      out.number(range.begin);
      out.number(range.end);
    }
  }
  out.number(layout.attributes_of(index).size());
  for (const auto& [name, value] : layout.attributes_of(index)) {
    out.text(name);
    out.text(value);
  }
}

void parse_member(Decoder& in, PackLayout& layout) {
  const std::uint64_t index = layout.members.size();
  layout.members.push_back({in.word()});
  in.require(layout.members.back().header_bytes != 0 &&
             layout.members.back().header_bytes % tar_block_bytes == 0);
  if (in.number(1) != 0) {
    std::vector<Range> ranges;
    for (std::uint64_t count = in.number(); count > 0; --count)
      ranges.push_back({in.number(largest_file_bytes), in.number(largest_file_bytes)});
    layout.extents.emplace(index, std::move(ranges));
  }
  for (std::uint64_t count = in.number(); count > 0; --count)
    layout.attributes[index].insert({in.text(), in.text()});
}

// Reads up to the body, and returns its length.
std::uint64_t parse_start(Decoder& in, std::string_view name) {
  in.take(tar_block_bytes);
  if (in.take(index_first_line.size()) == index_first_line) return in.number(largest_file_bytes);
  throw Error(ErrorKind::unsupported, name, "its index is of an unknown version", "use a newer aes_cluster");
}

bool lie_in_order_within(const Extents& extents, const Entry& entry) {
  std::uint64_t reached = 0;
  for (const Range range : extents.ranges()) {
    if (range.begin < std::exchange(reached, range.end) || range.end <= range.begin) return false;
  }
  return entry.kind == EntryKind::file && reached <= entry.size;
}

}  // namespace

const FileAttributes& PackLayout::attributes_of(std::uint64_t index) const {
  static const FileAttributes none;
  const auto found = attributes.find(index);
  return found == attributes.end() ? none : found->second;
}

std::string lay_out_pack(PackIndex& index) {
  Encoder body;
  body.text(index.layout.root_name);
  body.text(encode_manifest_for_pack(index.manifest));
  for (std::uint64_t i = 0; i < index.layout.members.size(); ++i) encode_member(body, index.layout, i);
  Encoder start{std::string(index_first_line)};
  start.number(body.bytes.size());

  const std::uint64_t size =
      widened({0, tar_block_bytes + start.bytes.size() + body.bytes.size()}, chunk_bytes).end;
  TarMember member{.entry = {.path = "aes_cluster.index",
                             .kind = EntryKind::file,
                             .mode = 0600,
                             .size = size - tar_block_bytes,
                             .data = ""},
                   .owner_name = index_owner};
  if (member.entry.path == index.layout.root_name) member.entry.path += '_';
  std::string bytes = write_tar_header(member);
  if (bytes.size() != tar_block_bytes) throw std::length_error("the pack's index is too large");
  bytes.reserve(size);
  bytes.append(start.bytes).append(body.bytes).resize(size);
  place_members(index, size, index.layout.root_name);
  return bytes;
}

bool starts_a_pack(std::string_view first_chunk) {
  return first_chunk.size() == chunk_bytes &&
         first_chunk.substr(owner_name_offset).starts_with(index_owner) &&
         first_chunk.substr(tar_block_bytes).starts_with(index_title);
}

std::uint64_t index_bytes_of(std::string_view first_chunk, std::string_view name) {
  Decoder in{first_chunk, invalid_index(name)};
  const std::uint64_t body_bytes = parse_start(in, name);
  return widened({0, first_chunk.size() - in.rest.size() + body_bytes}, chunk_bytes).end;
}

PackIndex parse_pack_index(std::string_view bytes, std::string_view name) {
  Decoder in{bytes, invalid_index(name)};
  in.rest = in.take(parse_start(in, name));
  PackIndex index;
  index.layout.root_name = in.text();
  try {
    index.manifest = parse_manifest(in.take(in.number()), name);
  } catch (const Error&) {
    throw invalid_index(name);
  }
  for (std::uint64_t i = 0; i < index.manifest.entries.size(); ++i) parse_member(in, index.layout);
  in.require(in.rest.empty());
  check_pack_index(index, name);
  place_members(index, bytes.size(), name);
  return index;
}

void check_pack_index(const PackIndex& index, std::string_view name) {
  const auto& entries = index.manifest.entries;
  bool sound = index.manifest.complete && forms_a_tree(index.manifest);
  for (const Entry& entry : entries) {
    sound = sound && entry.kind != EntryKind::missing && entry.size < largest_file_bytes &&
            (entry.kind == EntryKind::file ? entry.data.empty() : entry.size == 0);
  }
  for (const auto& [i, extents] : index.layout.extents)
    sound = sound && lie_in_order_within(extents, entries[i]);
  for (const auto& [i, attributes] : index.layout.attributes) {
    for (const auto& attribute : attributes)
      sound =
          sound && belongs_to_the_data(attribute.first) && attribute.first.find('\0') == std::string::npos;
  }
  if (!sound) throw invalid_index(name);
}

}  // namespace aes_cluster
