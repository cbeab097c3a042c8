#include "format/part_layout.hpp"

#include <algorithm>
#include <optional>

namespace aes_cluster {
namespace {

std::uint64_t header_bytes_in(std::uint64_t part) { return part == 0 ? cobblestone_header_bytes : 0; }

// For each number of chunks, how many parts before the last hold exactly that many.
std::map<std::uint64_t, std::uint64_t> count_whole_parts(const PartSizes& sizes) {
  std::map<std::uint64_t, std::uint64_t> counts;
  for (const auto& [part, size] : sizes) {
    const std::uint64_t body = size - std::min(size, header_bytes_in(part));
    if (part != sizes.rbegin()->first && body != 0 && body % sealed_chunk_bytes == 0)
      ++counts[body / sealed_chunk_bytes];
  }
  return counts;
}

// Only the last chunk of a message is short. `bytes` is where the part lies in the message's file.
bool ends_message(std::uint64_t part, Range bytes, const ChunkTrial& opens) {
  const std::uint64_t body = bytes.end - std::min<std::uint64_t>(bytes.end, cobblestone_header_bytes);
  const std::uint64_t tail = body % sealed_chunk_bytes;
  return tail >= tag_bytes && tail <= bytes.size() &&
         opens(part, bytes.size() - tail, body / sealed_chunk_bytes);
}

// As they would be if a user had cut the file with some other tool.
bool opens_when_joined(const PartSizes& sizes, const ChunkTrial& opens) {
  const PartEnds ends = joined_parts(sizes);
  const std::uint64_t last = ends.size() - 1;
  if (sizes.size() != ends.size()) return false;
  const std::uint64_t start = std::max<std::uint64_t>(part_start(ends, last), cobblestone_header_bytes);
  const std::uint64_t chunk = divide_up(start - cobblestone_header_bytes, sealed_chunk_bytes);
  return opens(last, cobblestone_header_bytes + chunk * sealed_chunk_bytes - part_start(ends, last), chunk);
}

// Each trial opens one chunk. All numbers up to parts of 1 GiB are tried, and beyond that those that --split
// makes of whole MiB up to 64 GiB and of whole GiB up to 64 TiB. That takes about a second.
std::optional<std::uint64_t> search_part_chunks(std::uint64_t part, const ChunkTrial& opens) {
  constexpr std::uint64_t steps = 65536;
  for (const std::uint64_t step : {sealed_chunk_bytes, mib, gib}) {
    for (std::uint64_t i = 1; i <= steps; ++i) {
      const std::uint64_t chunks = step == sealed_chunk_bytes ? i : chunks_per_part(i * step);
      if (opens(part, 0, part * chunks)) return chunks;
    }
  }
  return std::nullopt;
}

// The parts after the first on which a size is tried: the longest, which is the likeliest to be whole, and
// two more in case it is not.
std::vector<std::uint64_t> parts_to_try(const PartSizes& sizes) {
  const auto longest = std::max_element(std::next(sizes.begin()), sizes.end(),
                                        [](auto a, auto b) { return a.second < b.second; });
  std::vector<std::uint64_t> parts{longest->first};
  for (const auto other : {std::prev(sizes.end()), std::next(sizes.begin(), std::ssize(sizes) / 2)}) {
    if (std::ranges::count(parts, other->first) == 0) parts.push_back(other->first);
  }
  return parts;
}

// Nothing if the parts should simply be joined.
std::optional<std::uint64_t> find_part_chunks(const PartSizes& sizes, const ChunkTrial& opens) {
  if (sizes.size() == 1) return std::nullopt;
  const auto counts = count_whole_parts(sizes);
  // When all the sizes agree nothing is read, since a part that the job does not need may be on tape.
  if (counts.size() == 1 && counts.begin()->second >= 2 && counts.begin()->second + 1 == sizes.size())
    return counts.begin()->first;
  if (opens_when_joined(sizes, opens)) return std::nullopt;
  const std::vector<std::uint64_t> parts = parts_to_try(sizes);
  for (const std::uint64_t part : parts) {
    for (const auto& [chunks, count] : counts) {
      if (opens(part, 0, part * chunks)) return chunks;
    }
  }
  for (const std::uint64_t part : parts) {
    if (const auto found = search_part_chunks(part, opens)) return found;
  }
  const auto commonest =
      std::max_element(counts.rbegin(), counts.rend(), [](auto a, auto b) { return a.second < b.second; });
  return commonest == counts.rend() ? std::nullopt : std::optional(commonest->first);
}

}  // namespace

std::uint64_t largest_size_in_parts(std::uint64_t part_chunks) {
  const std::uint64_t stride = part_chunks * sealed_chunk_bytes;
  return cobblestone_header_bytes + stride * std::min(most_parts, unbounded / 2 / stride);
}

PartEnds part_ends(std::uint64_t part_chunks, std::uint64_t size) {
  const std::uint64_t stride = part_chunks * sealed_chunk_bytes;
  PartEnds ends;
  for (std::uint64_t end = cobblestone_header_bytes + stride; end < size; end += stride) ends.push_back(end);
  ends.push_back(size);
  return ends;
}

std::optional<std::uint64_t> chunks_in_each_part(const PartSizes& sizes) {
  const std::uint64_t stride = sizes.at(0) - cobblestone_header_bytes;
  const bool fit =
      std::ranges::all_of(sizes, [&](const auto& part) { return part.first == 0 || part.second <= stride; });
  return fit && stride != 0 && stride % sealed_chunk_bytes == 0 ? std::optional(stride / sealed_chunk_bytes)
                                                                : std::nullopt;
}

PartEnds joined_parts(const PartSizes& sizes) {
  PartEnds ends;
  for (std::uint64_t part = 0, end = 0; part <= sizes.rbegin()->first; ++part)
    ends.push_back(end += sizes.contains(part) ? sizes.at(part) : 0);
  return ends;
}

PartEnds locate_parts(const PartSizes& sizes, const ChunkTrial& opens) {
  if (sizes.size() > 1 && ends_message(0, {0, sizes.at(0)}, opens)) return {sizes.at(0)};
  const std::optional<std::uint64_t> chunks = find_part_chunks(sizes, opens);
  if (!chunks) return joined_parts(sizes);
  PartEnds ends;
  for (const auto& [part, size] : sizes) {
    if (part == 0) continue;
    while (ends.size() < part)
      ends.push_back(cobblestone_header_bytes + (ends.size() + 1) * *chunks * sealed_chunk_bytes);
    const Range bytes{ends.back(), ends.back() + size};
    if (part != sizes.rbegin()->first && !ends_message(part, bytes, opens)) continue;
    ends.push_back(bytes.end);
    break;
  }
  return ends;
}

}  // namespace aes_cluster
