#include "compression/slab_compressor.hpp"

#include <algorithm>
#include <cstring>

#include "compression/seek_table.hpp"
#include "core/openssl.hpp"

namespace aes_cluster {
namespace {

// Returns the frame's size, or 0 if it cannot serve.
std::uint64_t take_over(const EarlierSlab& earlier, std::uint64_t index, ConstBytes data, Bytes frame) {
  thread_local std::vector<std::uint8_t> expanded;
  expanded.resize(data.size());
  const Range place = earlier.slab.stream_bytes_of({index, index + 1});
  const std::optional<ConstBytes> old = StreamPiece(earlier.stream, place).bytes(place);
  if (!old || !expand_frame(*old, expanded) || text_of(expanded) != text_of(data)) return 0;
  std::ranges::copy(*old, frame.begin());
  return old->size();
}

}  // namespace

SlabCompressor::Result SlabCompressor::compress(const Request& request) {
  const ConstBytes all = request.buffer.subspan(lead_bytes);
  Slab slab{request.number, all.size()};
  const EarlierSlab* earlier = request.earlier;
  if (earlier != nullptr && (earlier->slab.is_lost() || earlier->slab.data() != slab.data()))
    earlier = nullptr;
  if (earlier != nullptr) slab.frame_bytes = earlier->slab.frame_bytes;

  const std::uint64_t begin = shortest_head_bytes(slab.frames());
  std::uint64_t end = begin;
  std::uint64_t taken_over_bytes = 0;
  for (std::uint64_t i = 0; i < slab.frames(); ++i) {
    const ConstBytes data = all.subspan(i * slab.frame_bytes, slab.data_of({i, i + 1}).size());
    const Bytes frame = request.buffer.subspan(end, most_frame_size(data.size()));
    std::uint64_t size = earlier != nullptr ? take_over(*earlier, i, data, frame) : 0;
    taken_over_bytes += size != 0 ? data.size() : 0;
    if (size == 0) size = frames_.compress(data, frame);
    slab.frame_sizes.push_back(narrow<std::uint32_t>(size));
    end += size;
  }
  if (slab.head_bytes() != begin)
    std::memmove(&request.buffer[slab.head_bytes()], &request.buffer[begin], end - begin);
  frame_slab(slab, request.id, request.buffer.first(slab.size()));
  return {std::move(slab), taken_over_bytes};
}

Slab stored_slab(std::uint64_t number) {
  Slab slab{number, slab_bytes};
  slab.frame_sizes.assign(slab.frames(), narrow<std::uint32_t>(stored_frame_size(slab.frame_bytes)));
  return slab;
}

void put_stored_slab(const Slab& slab, StreamId id, ConstBytes data,
                     const std::function<void(ConstBytes)>& put) {
  put(bytes_of(slab.head(id)));
  for (std::uint64_t i = 0; i < slab.frames(); ++i)
    store_frame(data.subspan(i * slab.frame_bytes, slab.frame_bytes), put);
  put(bytes_of(slab.padding()));
}

std::optional<std::string> stream_if_smaller(ConstBytes data, FrameCompressor& compressor) {
  if (data.size() > largest_frame_bytes) throw std::length_error("the data needs more than one frame");
  if (data.empty()) return std::nullopt;
  std::string stream(shortest_head_bytes(1) + most_frame_size(data.size()), '\0');
  const std::uint64_t size =
      compressor.compress(data, writable_bytes(stream).subspan(shortest_head_bytes(1)));
  const Slab slab{.data_bytes = data.size(), .frame_sizes = {narrow<std::uint32_t>(size)}};
  stream.resize(slab.size());
  frame_slab(slab, random_number(), writable_bytes(stream));
  FrameIndex index;
  index.add(slab);
  write_seek_table(index, [&](ConstBytes piece) { stream += text_of(piece); });
  return stream.size() < data.size() ? std::optional(std::move(stream)) : std::nullopt;
}

void frame_slab(const Slab& slab, StreamId id, Bytes bytes) {
  std::ranges::copy(bytes_of(slab.head(id)), bytes.begin());
  std::ranges::copy(bytes_of(slab.padding()), bytes.subspan(slab.frames_end()).begin());
}

}  // namespace aes_cluster
