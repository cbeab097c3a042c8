#pragma once

// A caller's buffers, each with its place in a file's plaintext.

#include <set>
#include <vector>

#include "cuda/caller.hpp"

namespace aes_cluster {

// Where some chunks are sealed or opened: the number of a GPU, or this.
constexpr int on_the_cpu = -1;

template <class Span>
struct Piece {
  std::uint64_t offset;
  Located<Span> buffer;

  [[nodiscard]] Range range() const { return {offset, offset + buffer.bytes.size()}; }
  [[nodiscard]] Range chunks() const {
    return buffer.bytes.empty() ? Range() : Range{offset / chunk_bytes, divide_up(range().end, chunk_bytes)};
  }
  // Managed memory goes to the caller's GPU.
  [[nodiscard]] int device() const {
    return buffer.residence.on_host() ? on_the_cpu : gpu_for(buffer.residence, {});
  }
};

// Of pieces that lie end to end.
template <class Span>
std::uint64_t size_of(const std::vector<Piece<Span>>& pieces) {
  return pieces.empty() ? 0 : pieces.back().range().end;
}

// Those on which the caller may have queued work for these pieces.
template <class Span>
std::set<int> gpus_of(const std::vector<Piece<Span>>& pieces, CallerStream stream) {
  std::set<int> gpus;
  Residence other;  // that of a buffer which a stream may be filling, though no GPU holds it
  for (const Piece<Span>& piece : pieces) {
    const Residence residence = piece.buffer.residence;
    if (residence.kind == Residence::Kind::device) {
      gpus.insert(residence.gpu);
    } else if (residence.kind != Residence::Kind::host) {
      other = residence;
    }
  }
  if (gpus.empty() && (stream.handle != nullptr || other.kind != Residence::Kind::host))
    gpus.insert(gpu_for(other, stream));
  return gpus;
}

// Finds the pieces that meet a range. They may overlap.
template <class Span>
class Pieces {
 public:
  explicit Pieces(std::vector<Piece<Span>> pieces) : pieces_(std::move(pieces)) {
    std::ranges::stable_sort(pieces_, {}, &Piece<Span>::offset);
    reached_.reserve(pieces_.size());
    for (const Piece<Span>& piece : pieces_)
      reached_.push_back(std::max(piece.range().end, reached_.empty() ? 0 : reached_.back()));
  }

  [[nodiscard]] const std::vector<Piece<Span>>& all() const { return pieces_; }

  // Their parts that lie in `range`, with offsets from its start.
  [[nodiscard]] std::vector<Piece<Span>> within(Range range) const {
    std::vector<Piece<Span>> found;
    for (auto piece = pieces_.begin() + (std::ranges::upper_bound(reached_, range.begin) - reached_.begin());
         piece != pieces_.end() && piece->offset < range.end; ++piece) {
      const Range own = overlap(piece->range(), range);
      if (!own.empty())
        found.push_back({own.begin - range.begin,
                         piece->buffer.part({own.begin - piece->offset, own.end - piece->offset})});
    }
    return found;
  }

 private:
  std::vector<Piece<Span>> pieces_;
  std::vector<std::uint64_t> reached_;  // the furthest end of each piece and those before it
};

}  // namespace aes_cluster
