#include "job/compressed_output.hpp"

#include "io/file_system.hpp"
#include "job/shares.hpp"

namespace aes_cluster {

// It writes the bytes that lie within `own`, and leaves the ragged ends to the leader.
class CompressedOutput::Sink final : public SealedSink {
 public:
  Sink(CompressedOutput& output, Range own) : output_(output), own_(own) {}

  [[nodiscard]] std::size_t buffer_offset(std::uint64_t offset) override {
    return output_.files_.writer()->buffer_offset(offset);
  }

  void put(std::uint64_t offset, ConstBytes sealed) override {
    if (offset == cobblestone_header_bytes)
      divide(0, bytes_of(output_.pass_.work.entry(output_.index_).data));
    divide(offset, sealed);
  }

 private:
  void divide(std::uint64_t offset, ConstBytes bytes) {
    const std::uint64_t end = offset + bytes.size();
    const Range own{std::clamp(own_.begin, offset, end), std::clamp(own_.end, offset, end)};
    for (const Range ragged : {Range{offset, own.begin}, Range{own.end, end}}) {
      if (!ragged.empty())
        output_.by_leader_(ragged.begin, bytes.subspan(ragged.begin - offset, ragged.size()));
    }
    if (!own.empty()) output_.write(own.begin, bytes.subspan(own.begin - offset, own.size()));
  }

  CompressedOutput& output_;
  Range own_;
};

void CompressedOutput::put_chunks(Range chunks, const std::function<void(SealedSink&)>& fill) {
  Range bytes = sealed_around({chunks.begin * chunk_bytes, chunks.end * chunk_bytes});
  if (chunks.begin == 0) bytes.begin = 0;
  const Range own = by_leader_ ? whole_pages_in(bytes, pass_.traits.part_units) : Range{0, unbounded};
  Sink sink(*this, own);
  fill(sink);
  if (!by_leader_ || own.empty()) return;
  const std::lock_guard lock(mutex_);
  seams_.insert(seams_.end(), {own.begin, own.end});
}

void CompressedOutput::write(std::uint64_t offset, ConstBytes bytes) {
  files_.in_turn({offset, offset + bytes.size()}, [&] {
    const Timed timed(pass_.team.trace(), Phase::write, no_fragment, bytes.size());
    files_.writer()->put(offset, bytes);
  });
}

// It has the same reason as the pass of this name. Here the tags tell whether the bytes are right.
void CompressedOutput::check_seams() const {
  if (seams_.empty()) return;
  const std::unique_ptr<ItemReader> stored = pass_.destination().read_unfinished(index_, [](File file) {
    if (!is_on_local_disk(file)) file.drop_cache();
    return posix_maker()(std::move(file));
  });
  Plan sealed = cobblestone_layout(Direction::decrypt, pass_.work.entry(index_).stream_bytes);
  sealed.cipher = files_.plan().cipher;
  sealed.cipher.mode = Mode::open;
  for (const std::uint64_t seam : seams_) {
    const std::uint64_t chunk = seam / sealed_chunk_bytes;
    const Range around = overlap({chunk - std::min<std::uint64_t>(chunk, 1), chunk + 2}, sealed.units());
    if (!compute_on_cpu(*stored, sealed, around).damaged.empty()) throw seam_error(pass_, index_, seam);
  }
}

}  // namespace aes_cluster
