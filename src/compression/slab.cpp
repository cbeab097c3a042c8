#include "compression/slab.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/error.hpp"

namespace aes_cluster {
namespace {

constexpr std::uint32_t head_magic = 0x184D2A5C;
constexpr std::uint32_t padding_magic = 0x184D2A5D;

std::uint64_t sum_of(const std::vector<std::uint32_t>& sizes, Range some) {
  return std::accumulate(sizes.data() + some.begin, sizes.data() + some.end, std::uint64_t{0});
}

std::string skippable_frame(std::uint32_t magic, std::uint64_t size, std::string_view start) {
  std::string frame;
  append_little_endian(frame, magic, 4);
  append_little_endian(frame, size - skippable_header_bytes, 4);
  frame.append(start).resize(size);
  return frame;
}

}  // namespace

void append_little_endian(std::string& bytes, std::uint64_t value, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) bytes += static_cast<char>(value >> 8 * i);
}

std::uint64_t read_little_endian(ConstBytes bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) value |= std::uint64_t{bytes[i]} << 8 * i;
  return value;
}

std::uint64_t smallest_frame_bytes_in(std::uint64_t slab_number) {
  constexpr std::uint64_t slabs_of_the_smallest = 512 * gib / slab_bytes;
  return std::min(smallest_frame_bytes * std::bit_ceil(slab_number / slabs_of_the_smallest + 1),
                  largest_frame_bytes);
}

bool Slab::is_valid() const {
  if (number >= most_slabs || data_bytes > slab_bytes || !std::has_single_bit(frame_bytes) ||
      frame_bytes > largest_frame_bytes ||
      frame_bytes < (is_last() ? largest_frame_bytes : smallest_frame_bytes_in(number)) || is_lost())
    return false;
  for (std::uint64_t i = 0; i < frames(); ++i) {
    if (frame_sizes[i] == 0 || frame_sizes[i] > most_frame_size(data_of({i, i + 1}).size())) return false;
  }
  return true;
}

Range Slab::data_of(Range of_frames) const {
  const Range all = data();
  return overlap({all.begin + of_frames.begin * frame_bytes, all.begin + of_frames.end * frame_bytes}, all);
}

Range Slab::frames_with(Range bytes) const {
  const Range own = overlap(bytes, data());
  if (own.empty()) return {};
  return {(own.begin - data().begin) / frame_bytes, divide_up(own.end - data().begin, frame_bytes)};
}

// Padding takes at least a header. Where the frames would leave less room than that, a longer head pushes
// them into the next chunk. So every chunk of a full slab holds some of a frame, and whoever reads the frames
// has authenticated it all.
std::uint64_t Slab::head_bytes() const {
  const std::uint64_t shortest = shortest_head_bytes(frames());
  const std::uint64_t end = shortest + sum_of(frame_sizes, {0, frames()});
  const std::uint64_t room = widened({0, end}, chunk_bytes).end - end;
  return shortest + (!is_last() && room != 0 && room < skippable_header_bytes ? skippable_header_bytes : 0);
}

Range Slab::place_of(Range of_frames) const {
  const std::uint64_t begin = head_bytes() + sum_of(frame_sizes, {0, of_frames.begin});
  return {begin, begin + sum_of(frame_sizes, of_frames)};
}

std::uint64_t Slab::size() const {
  return is_last() ? frames_end() : widened({0, frames_end()}, chunk_bytes).end;
}

Range Slab::stream_bytes_of(Range of_frames) const {
  const Range place = place_of(of_frames);
  return {first_chunk * chunk_bytes + place.begin, first_chunk * chunk_bytes + place.end};
}

std::string Slab::head(StreamId id) const {
  std::string fields;
  append_little_endian(fields, id, 8);
  append_little_endian(fields, data().begin, 8);
  append_little_endian(fields, data_bytes, 4);
  append_little_endian(fields, frame_bytes, 4);
  for (const std::uint32_t frame_size : frame_sizes) append_little_endian(fields, frame_size, 4);
  return skippable_frame(head_magic, head_bytes(), fields);
}

std::string Slab::padding() const {
  const std::uint64_t room = size() - frames_end();
  return room == 0 ? "" : skippable_frame(padding_magic, room, "");
}

void check_size_for_compression(std::string_view name, std::uint64_t data_bytes) {
  if (data_bytes < largest_compressed_data_bytes) return;
  throw Error(ErrorKind::usage, name, "too large: one compressed file holds less than 64 TiB of data",
              "encrypt it as several files, or drop --compress");
}

std::uint64_t most_stream_bytes(std::uint64_t data_bytes) {
  // One more chunk is room enough for a slab's entries in the seek table.
  return (data_bytes / slab_bytes + 1) * (most_chunks_in_a_slab - slab_units + 1) * chunk_bytes + data_bytes;
}

std::optional<SlabHead> parse_slab_head(ConstBytes bytes) {
  const auto field = [&](std::size_t at, std::size_t size) {
    return read_little_endian(bytes.subspan(at, size));
  };
  if (bytes.size() < shortest_head_bytes(0) || field(0, 4) != head_magic) return std::nullopt;
  const StreamId id = field(8, 8);
  Slab slab{field(16, 8) / slab_bytes, field(24, 4), field(28, 4)};
  if (slab.frame_bytes == 0 || bytes.size() < shortest_head_bytes(slab.frames())) return std::nullopt;
  for (std::uint64_t i = 0; i < slab.frames(); ++i)
    slab.frame_sizes.push_back(narrow<std::uint32_t>(field(shortest_head_bytes(i), 4)));
  if (!slab.is_valid() || !text_of(bytes).starts_with(slab.head(id))) return std::nullopt;
  return SlabHead{std::move(slab), id};
}

}  // namespace aes_cluster
