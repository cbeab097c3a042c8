#include "compression/stream.hpp"

#include <algorithm>

#include "compression/frames.hpp"
#include "compression/seek_table.hpp"
#include "core/host_buffer.hpp"

namespace aes_cluster {
namespace {

// Room for the largest frame, and for the rest of its first chunk and of its last.
constexpr std::uint64_t largest_piece_bytes = largest_frame_bytes + 4 * chunk_bytes;

Range chunks_of(Range bytes) { return {bytes.begin / chunk_bytes, divide_up(bytes.end, chunk_bytes)}; }

bool has_its_head(const StreamPiece& piece, const Slab& slab) {
  const std::optional<ConstBytes> bytes = piece.rest_of_chunk(slab.first_chunk * chunk_bytes);
  const std::optional<SlabHead> head = bytes ? parse_slab_head(*bytes) : std::nullopt;
  return head && head->slab.head(0) == slab.head(0);
}

// A reader of a pipe goes by the heads, and zstd by the padding. They must find what the seek table says.
bool is_framed_well(const StreamPiece& piece, const Slab& slab, std::uint64_t frame) {
  if (frame == 0 && !has_its_head(piece, slab)) return false;
  if (frame + 1 != slab.frames() || slab.size() == slab.frames_end()) return true;
  const std::optional<ConstBytes> padding = piece.rest_of_chunk(slab.stream_bytes_of({frame, frame + 1}).end);
  return padding && text_of(*padding) == slab.padding();
}

}  // namespace

StreamPiece::StreamPiece(const Stream& stream, Range wanted, Trace* trace)
    : place_(overlap(widened(wanted, chunk_bytes), {0, stream.size})) {
  // Only the pages that are used take memory.
  thread_local const std::unique_ptr<std::uint8_t[]> buffer(new std::uint8_t[largest_piece_bytes]);
  if (place_.size() > largest_piece_bytes) throw std::length_error("a piece of a stream is too large");
  bytes_ = {buffer.get(), place_.size()};
  if (!place_.empty()) damaged_ = stream.open(chunks_of(place_), bytes_, trace);
}

std::optional<ConstBytes> StreamPiece::bytes(Range range) const {
  const Range chunks = chunks_of(range);
  if (overlap(range, place_) != range ||
      (!damaged_.empty() && damaged_.missing_from(chunks).size() != chunks.size()))
    return std::nullopt;
  return bytes_.subspan(range.begin - place_.begin, range.size());
}

std::optional<ConstBytes> StreamPiece::rest_of_chunk(std::uint64_t offset) const {
  if (offset >= place_.end) return std::nullopt;
  return bytes({offset, std::min((offset / chunk_bytes + 1) * chunk_bytes, place_.end)});
}

RangeSet expand_frames(const Stream& stream, const Slab& slab, Range frames, Bytes data, Trace* trace) {
  const Range all = slab.data_of(frames);
  if (slab.is_lost()) {
    std::ranges::fill(data, 0);
    return RangeSet(all);
  }
  RangeSet lost;
  for (Range some{frames.begin, frames.begin}; some.end < frames.end;) {
    some = {some.end, std::min(some.end + largest_frame_bytes / slab.frame_bytes, frames.end)};
    Range place = slab.stream_bytes_of(some);
    const StreamPiece piece(stream, place, trace);
    const Timed timed(trace, Phase::expand, no_fragment, slab.data_of(some).size());
    for (std::uint64_t i = some.begin; i < some.end; place.begin = place.end, ++i) {
      place.end = place.begin + slab.frame_sizes[i];
      const Range own = slab.data_of({i, i + 1});
      const Bytes to = data.subspan(own.begin - all.begin, own.size());
      const std::optional<ConstBytes> frame = piece.bytes(place);
      if (frame && is_framed_well(piece, slab, i) && expand_frame(*frame, to)) continue;
      std::ranges::fill(to, 0);
      lost.add(own);
    }
  }
  return lost;
}

std::optional<Range> find_seek_table(const Stream& stream) {
  if (stream.is_cut || stream.size < seek_table_footer_bytes) return std::nullopt;
  // A last chunk that is empty still proves where the stream ends.
  const std::uint64_t last = stream.size / chunk_bytes;
  if (stream.size % chunk_bytes == 0 && !stream.open({last, last + 1}, {}, nullptr).empty())
    return std::nullopt;

  const Range place{stream.size - seek_table_footer_bytes, stream.size};
  const std::optional<ConstBytes> footer = StreamPiece(stream, place).bytes(place);
  const std::optional<std::uint64_t> size = footer ? seek_table_bytes(*footer) : std::nullopt;
  if (!size || *size > stream.size) return std::nullopt;
  return Range{stream.size - *size, stream.size};
}

std::optional<FrameIndex> read_seek_table(const Stream& stream, Range place) {
  SeekTableParser parser(place);
  for (Range some{place.begin, place.begin}; some.end < place.end;) {
    some = {some.end, std::min((some.end / mib + 1) * mib, place.end)};
    const std::optional<ConstBytes> bytes = StreamPiece(stream, some).bytes(some);
    if (!bytes || !parser.add(*bytes)) return std::nullopt;
  }
  std::optional<FrameIndex> index = parser.finish();
  if (!index) return std::nullopt;
  // A last slab that is empty has no frame with which its head would be checked. It shares the table's first
  // chunk.
  const Slab last = index->slab(index->slabs() - 1);
  if (last.frames() == 0 && !has_its_head(StreamPiece(stream, {place.begin, place.begin + 1}), last))
    return std::nullopt;
  return index;
}

FrameIndex walk_slabs(const Stream& stream, std::uint64_t slabs,
                      const std::function<void()>& before_reading) {
  const std::uint64_t end = std::min(divide_up(stream.size, chunk_bytes), slabs * most_chunks_in_a_slab);
  FrameIndex index;
  SlabFinder finder;
  for (std::uint64_t chunk = 0; chunk < end && index.slabs() < slabs && !index.is_complete();) {
    before_reading();
    const std::uint64_t at = chunk * chunk_bytes;
    const std::optional<ConstBytes> bytes = StreamPiece(stream, {at, at + 1}).rest_of_chunk(at);
    const std::optional<Slab> slab = bytes ? finder.slab_at(chunk, *bytes) : std::nullopt;
    if (slab) index.add(*slab);
    chunk = slab ? index.next_chunk() : chunk + 1;
  }
  return index;
}

}  // namespace aes_cluster
