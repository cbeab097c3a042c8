#include "compression/frame_index.hpp"

#include <stdexcept>

namespace aes_cluster {
namespace {

constexpr std::uint64_t slabs_for_each_bookmark = 16;

constexpr std::uint64_t chunks_in(std::uint32_t word) { return word >> 16; }
constexpr std::uint64_t frames_in(std::uint32_t word) { return word & 0xffff; }

}  // namespace

void FrameIndex::append(std::uint64_t chunks, const std::vector<std::uint32_t>& frame_sizes) {
  if (slabs_++ % slabs_for_each_bookmark == 0) bookmarks_.push_back({words_.size(), next_chunk()});
  words_.push_back(narrow<std::uint32_t>(chunks << 16 | frame_sizes.size()));
  words_.insert(words_.end(), frame_sizes.begin(), frame_sizes.end());
  stream_bytes_ += chunks * chunk_bytes;
}

void FrameIndex::add(const Slab& slab) {
  // Nothing tells how the lost slabs shared their chunks.
  while (slabs_ < slab.number) append((slab.first_chunk - next_chunk()) / (slab.number - slabs_), {});
  if (slabs_ != slab.number || next_chunk() != slab.first_chunk)
    throw std::logic_error("a slab is out of place");
  append(slab.chunks(), slab.frame_sizes);
  data_bytes_ = slab.data().end;
  stream_bytes_ = slab.first_chunk * chunk_bytes + slab.size();
}

Slab FrameIndex::slab(std::uint64_t number) const {
  if (number >= slabs_) throw std::out_of_range("there is no such slab");
  auto [word, chunk] = bookmarks_[number / slabs_for_each_bookmark];
  for (std::uint64_t passed = 0; passed < number % slabs_for_each_bookmark; ++passed) {
    chunk += chunks_in(words_[word]);
    word += 1 + frames_in(words_[word]);
  }
  Slab slab{.number = number,
            .data_bytes = std::min(slab_bytes, data_bytes_ - number * slab_bytes),
            .first_chunk = chunk};
  const std::uint64_t frames = frames_in(words_[word]);
  if (frames != 0 && !slab.is_last()) slab.frame_bytes = slab_bytes / frames;
  const auto sizes = words_.begin() + narrow<std::ptrdiff_t>(word + 1);
  slab.frame_sizes.assign(sizes, sizes + narrow<std::ptrdiff_t>(frames));
  return slab;
}

Range FrameIndex::stream_bytes_of(Range data) const {
  data = overlap(data, {0, data_bytes_});
  if (data.empty()) return {};
  const auto place_in = [&](const Slab& each) {
    if (!each.is_lost()) return each.stream_bytes_of(each.frames_with(data));
    return Range{each.first_chunk * chunk_bytes, slab(each.number + 1).first_chunk * chunk_bytes};
  };
  return {place_in(slab(data.begin / slab_bytes)).begin, place_in(slab((data.end - 1) / slab_bytes)).end};
}

std::optional<Slab> SlabFinder::slab_at(std::uint64_t chunk, ConstBytes bytes) {
  std::optional<SlabHead> head = parse_slab_head(bytes);
  if (!head || head->id != id_.value_or(head->id) || head->slab.number < next_number_) return std::nullopt;
  // The slabs that were passed over must fit the chunks that were.
  const std::uint64_t lost = head->slab.number - next_number_;
  const std::uint64_t gap = chunk - next_chunk_;
  if (gap < lost || gap > lost * most_chunks_in_a_slab) return std::nullopt;
  head->slab.first_chunk = chunk;
  id_ = head->id;
  next_number_ = head->slab.number + 1;
  next_chunk_ = chunk + head->slab.chunks();
  return std::move(head->slab);
}

}  // namespace aes_cluster
