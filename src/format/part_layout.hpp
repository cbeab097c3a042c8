#pragma once

// Where a cobblestone file is cut into parts.

#include <functional>
#include <map>

#include "format/format.hpp"
#include "io/parts.hpp"

namespace aes_cluster {

constexpr std::uint64_t smallest_part_bytes = cobblestone_header_bytes + sealed_chunk_bytes;

// How many chunks --split puts in each part but the last.
constexpr std::uint64_t chunks_per_part(std::uint64_t split_bytes) {
  return (split_bytes - cobblestone_header_bytes) / sealed_chunk_bytes;
}

// The most that a folder of such parts can hold.
std::uint64_t largest_size_in_parts(std::uint64_t part_chunks);

// Where --split cuts a file of `size` bytes. The first part has the header as well as its chunks.
PartEnds part_ends(std::uint64_t part_chunks, std::uint64_t size);

using PartSizes = std::map<std::uint64_t, std::uint64_t>;  // by the part's number
// Whether the chunk with this number authenticates if it is read from this offset of this part.
using ChunkTrial = std::function<bool(std::uint64_t part, std::uint64_t offset, std::uint64_t chunk)>;

// Where each part ends, given the parts that are there. The first one must be. A part that is missing or has
// the wrong size keeps its proper room, so that the chunks of later parts keep their offsets. Parts
// after the one that ends the message are strays, and get no room.
//
// The size that --split had is not stored. Usually the parts' own sizes show it. Where they do not, this
// tries which size makes a later part authenticate.
PartEnds locate_parts(const PartSizes& sizes, const ChunkTrial& opens);

// How many chunks --split put in each part, if the first holds whole chunks and no other is larger.
std::optional<std::uint64_t> chunks_in_each_part(const PartSizes& sizes);

// The ends of the parts if they are simply joined in order.
PartEnds joined_parts(const PartSizes& sizes);

}  // namespace aes_cluster
