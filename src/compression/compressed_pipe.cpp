#include "compression/compressed_pipe.hpp"

#include <algorithm>

#include "compression/compressed_message.hpp"
#include "engine/cpu_engine.hpp"

namespace aes_cluster {
namespace {

// Fills `bytes` with this range of the data, which lies within the slab or else within the lost ones before
// it.
RangeSet expand_range(const Stream& stream, const Slab& slab, Range data, Bytes bytes, Trace* trace) {
  const Range frames = slab.frames_with(data);
  if (frames.empty()) {
    std::ranges::fill(bytes, 0);
    return RangeSet(data);
  }
  if (slab.data_of(frames) != data) throw std::logic_error("a fragment of a pipe must be whole frames");
  return expand_frames(stream, slab, frames, bytes, trace);
}

}  // namespace

CompressedPipe::CompressedPipe(Read read, const Cipher& cipher, std::string name, bool goes_past_damage)
    : read_(std::move(read)),
      cipher_(cipher),
      name_(std::move(name)),
      goes_past_damage_(goes_past_damage),
      plan_(expanding_plan(cipher, 0, true)) {}

// Returns whether there were any. Bytes at the end that are too few for a tag are dropped.
bool CompressedPipe::read_chunks(Chunks& chunks, std::uint64_t count) {
  if (has_ended_ || count == 0) return false;
  const std::size_t before = chunks.sealed.size();
  chunks.sealed.resize(before + sealed_chunk_offset(count));
  std::size_t size = read_(Bytes(chunks.sealed).subspan(before));
  has_ended_ = size < sealed_chunk_offset(count);
  has_its_end_ = size % sealed_chunk_bytes >= tag_bytes;
  if (!has_its_end_) size -= size % sealed_chunk_bytes;
  chunks.sealed.resize(before + size);
  next_chunk_ += most_chunks_in(size);
  return size != 0;
}

Stream CompressedPipe::stream_of(std::shared_ptr<const Chunks> chunks) const {
  const Task all{.cipher = cipher_, .first_unit = chunks->first, .input_bytes = chunks->sealed.size()};
  const auto open = [all, chunks = std::move(chunks)](Range numbers, Bytes bytes, Trace* trace) {
    const Range own{numbers.begin - all.first_unit, numbers.end - all.first_unit};
    const Timed timed(trace, Phase::cipher, no_fragment, bytes.size());
    return run_on_cpu(all.part(own), part_of(ConstBytes(chunks->sealed), all.input_range(own)), bytes);
  };
  return {all.first_unit * chunk_bytes + all.plaintext_bytes(), false, open};
}

void CompressedPipe::read_slab() {
  for (has_more_slabs_ = false;;) {
    const auto chunks = std::make_shared<Chunks>(Chunks{next_chunk_, {}});
    if (!read_chunks(*chunks, 1)) return;
    const std::uint64_t at = chunks->first * chunk_bytes;
    const std::optional<ConstBytes> first = StreamPiece(stream_of(chunks), {at, at + 1}).rest_of_chunk(at);
    std::optional<Slab> slab = first ? finder_.slab_at(chunks->first, *first) : std::nullopt;
    if (!slab && !goes_past_damage_) throw damaged_frame_error(name_, plan_.available(), "plaintext");
    if (!slab) continue;

    read_chunks(*chunks, slab->chunks() - 1);
    slab_ = std::move(*slab);
    chunks_ = chunks;
    const std::uint64_t data_bytes = data_before_cut(slab_, stream_of(chunks_).size);
    const bool is_whole = data_bytes == slab_.data().end;
    plan_ = expanding_plan(cipher_, data_bytes, !is_whole || !slab_.is_last());
    has_more_slabs_ = is_whole && !slab_.is_last();
    if (is_whole && slab_.is_last()) read_seek_table();
    return;
  }
}

// The heads have told all that it does, so it is only authenticated. Its start shares the last slab's last
// chunk.
void CompressedPipe::read_seek_table() {
  const auto is_sound = [&](const Chunks& some, std::uint64_t skipped) {
    const ConstBytes sealed = ConstBytes(some.sealed).subspan(sealed_chunk_offset(skipped));
    const Task task{.cipher = cipher_, .first_unit = some.first + skipped, .input_bytes = sealed.size()};
    std::vector<std::uint8_t> plaintext(task.output_bytes());
    return run_on_cpu(task, sealed, plaintext).empty();
  };
  bool is_whole = is_sound(*chunks_, slab_.chunks() - 1);
  for (Chunks rest{next_chunk_, {}}; read_chunks(rest, mib / chunk_bytes); rest = {next_chunk_, {}})
    is_whole = is_sound(rest, 0) && is_whole;
  if (is_whole && has_its_end_) return;
  flaw_ = seek_table_error(name_, !has_its_end_);
  if (!goes_past_damage_) throw Error(*flaw_);
}

std::optional<LoadedFragment> CompressedPipe::next(std::uint64_t most_units) {
  while (next_unit_ == plan_.units().end && has_more_slabs_) read_slab();
  if (next_unit_ == plan_.units().end) return std::nullopt;

  const std::uint64_t slab_end = (next_unit_ / slab_units + 1) * slab_units;
  const Range units{next_unit_, std::min({next_unit_ + most_units, slab_end, plan_.units().end})};
  next_unit_ = units.end;
  LoadedFragment loaded{plan_.fragment(units)};
  loaded.expand = [stream = stream_of(chunks_), slab = slab_, begin = units.begin * chunk_bytes](
                      Bytes output, Trace* trace) {
    return units_with(expand_range(stream, slab, {begin, begin + output.size()}, output, trace));
  };
  return loaded;
}

}  // namespace aes_cluster
