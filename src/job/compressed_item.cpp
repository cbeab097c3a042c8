#include "job/compressed_item.hpp"

#include <cstring>

#include "compression/seek_table.hpp"

namespace aes_cluster {
namespace {

// Samples miss data that repeats only from afar. So now and then a slab is compressed whatever they say.
constexpr std::uint64_t slabs_between_trials = 64;

Range units_of(Range slabs) { return {slabs.begin * slab_units, slabs.end * slab_units}; }

}  // namespace

CompressedItem::CompressedItem(const Pass& pass, CompressionLanes& lanes, std::uint64_t index, StreamId id,
                               std::optional<Leader> leader)
    : pass_(pass),
      lanes_(lanes),
      index_(index),
      id_(id),
      leader_(std::move(leader)),
      order_(pass.expected_bytes(index) / slab_bytes, [&pass] { return pass.team.halted(); }),
      files_(pass, index, 0, [this] { sequencer().give_up(); }),
      output_(pass, index, files_, leader_ ? leader_->write : WriteBytes()) {}

bool CompressedItem::compress_next(CompressionLane& lane) {
  if (!files_.open()) return false;
  std::unique_lock reading(reading_, std::defer_lock);
  if (pass_.is_pipe) reading.lock();
  if (pipe_has_ended_) return false;
  const bool takes_over = earlier_ && next_slab_ < earlier_->slabs();
  const bool on_gpu = lane.gpu && !takes_over;
  const bool samples_first = lanes_.expects_no_gain() && !takes_over;
  const Range numbers = sequencer().take(on_gpu && !samples_first ? lane.batch_slabs : 1);
  if (numbers.empty()) return false;
  next_slab_ = numbers.end;

  return files_.attempt([&] {
    const auto is_stored = [&](ConstBytes data) {
      if (!samples_first || data.size() < slab_bytes || numbers.begin % slabs_between_trials == 0)
        return false;
      const Timed timed(pass_.team.trace(), Phase::compress);
      return !lane.cpu.seems_to_shrink(data);
    };
    if (const std::unique_ptr<Loan> loan = samples_first ? borrow_slab(numbers.begin) : nullptr;
        loan && is_stored(loan->bytes())) {
      store(numbers.begin, loan->bytes(), lane);
      return pass_.check_loan(index_, files_.reader(), *loan);
    }

    // The GPU takes only full slabs. What is left is one slab at most, and stays in the lane's buffer.
    Range uploaded{numbers.begin, numbers.begin};
    std::optional<ConstBytes> left;
    bool is_left_as_it_is = false;
    while (uploaded.end < numbers.end && !left) {
      const ConstBytes data = lane.room_to_read().first(read_slab(uploaded.end, lane));
      is_left_as_it_is = is_stored(data);
      if (!on_gpu || data.size() < slab_bytes || is_left_as_it_is) {
        left = data;
      } else {
        naming(name(), [&] { lane.gpu->upload(uploaded.size(), data); });
        ++uploaded.end;
      }
    }
    if (reading) reading.unlock();
    if (!uploaded.empty()) compress_on_gpu(uploaded, lane);
    if (left)
      is_left_as_it_is ? store(uploaded.end, *left, lane) : compress_on_cpu(uploaded.end, left->size(), lane);
  });
}

// Null if it has to be read. Only sealing may look at lent bytes, since they can change.
std::unique_ptr<Loan> CompressedItem::borrow_slab(std::uint64_t number) {
  const Range data{number * slab_bytes, (number + 1) * slab_bytes};
  if (data.end > files_.plan().input_bytes) return nullptr;
  const Timed timed(pass_.team.trace(), Phase::read);
  return files_.reader().lend(data, {});
}

std::uint64_t CompressedItem::read_slab(std::uint64_t number, CompressionLane& lane) {
  Timed timed(pass_.team.trace(), Phase::read);
  Range units = units_of({number, number + 1});
  if (!pass_.is_pipe) units = overlap(units, files_.plan().units());
  if (pass_.is_pipe) pipe_has_ended_ = true;  // and it stays so if the read fails
  const LoadedFragment loaded = read_stored(files_.reader(), files_.plan(), units, lane.room_to_read());
  const std::uint64_t size = loaded.fragment.input.size();
  if (loaded.input_offset != 0)
    std::memmove(lane.room_to_read().data(), &lane.room_to_read()[loaded.input_offset], size);
  if (pass_.is_pipe) pipe_has_ended_ = size < slab_bytes;
  check_size_for_compression(name(), number * slab_bytes + size);
  timed.set_bytes(size);
  return size;
}

void CompressedItem::compress_on_gpu(Range numbers, CompressionLane& lane) {
  const std::vector<Slab> slabs = naming(name(), [&] { return lane.gpu->compress(numbers, id_); });
  lanes_.note(slabs, true);
  seal_in_place(slabs, [&](std::uint64_t first_chunk, SealedSink& sink) {
    naming(name(), [&] { lane.gpu->seal(files_.plan().cipher, first_chunk); });
    lane.gpu->download(lane.room_to_download(), sink);
  });
}

void CompressedItem::compress_on_cpu(std::uint64_t number, std::uint64_t data_bytes, CompressionLane& lane) {
  const Bytes buffer = lane.room_to_compress(data_bytes);
  std::optional<Timed> timed(std::in_place, pass_.team.trace(), Phase::compress, no_fragment, data_bytes);
  const std::optional<EarlierSlab> earlier = earlier_ ? earlier_->slab(number) : std::nullopt;
  const SlabCompressor::Result result =
      lane.cpu.compress({number, id_, buffer, earlier ? &*earlier : nullptr});
  const Slab& slab = result.slab;
  timed.reset();
  lanes_.note({slab}, false);
  lanes_.note_taken_over(result.taken_over_bytes);
  seal_in_place({slab}, [&](std::uint64_t first_chunk, SealedSink& sink) {
    StreamSealer sealer(files_.plan().cipher, first_chunk, lane.room_to_seal(), sink, &pass_.team.trace());
    sealer.add(buffer.first(slab.size()));
    if (!slab.is_last()) return sealer.flush();
    write_seek_table(order_.index(), [&](ConstBytes piece) { sealer.add(piece); });
    stream_bytes_ = sealer.end_message();
  });
}

void CompressedItem::store(std::uint64_t number, ConstBytes data, CompressionLane& lane) {
  const Slab slab = stored_slab(number);
  lanes_.note_stored();
  seal_in_place({slab}, [&](std::uint64_t first_chunk, SealedSink& sink) {
    StreamSealer sealer(files_.plan().cipher, first_chunk, lane.room_to_seal(), sink, &pass_.team.trace());
    put_stored_slab(slab, id_, data, [&](ConstBytes piece) { sealer.add(piece); });
    sealer.flush();
  });
}

// Waits for the slabs' place, and then calls `seal` with their first chunk.
void CompressedItem::seal_in_place(const std::vector<Slab>& slabs,
                                   const std::function<void(std::uint64_t, SealedSink&)>& seal) {
  const std::optional<std::uint64_t> first_chunk = sequencer().place(slabs);
  if (!first_chunk) return;  // whoever gave the message up has the cause
  Range chunks{*first_chunk, *first_chunk};
  for (const Slab& slab : slabs) chunks.end += slab.chunks();
  output_.put_chunks(chunks, [&](SealedSink& sink) { seal(chunks.begin, sink); });

  for (const Slab& slab : slabs) pass_.team.add_progress(slab.data_bytes);
  if (!slabs.back().is_last())
    pass_.reports.written(index_, units_of({slabs.front().number, slabs.back().number + 1}));
}

void CompressedItem::write(std::uint64_t offset, ConstBytes bytes) {
  if (files_.open()) files_.attempt([&] { output_.write(offset, bytes); });
}

void CompressedItem::close() {
  files_.close();
  earlier_.reset();
}

void CompressedItem::conclude() {
  if (!stream_bytes_) return;
  files_.attempt([&] {
    pass_.destination().cut(index_, cobblestone_header_bytes + sealed_size(*stream_bytes_));
    pass_.reports.compressed(index_, *stream_bytes_);
    const std::uint64_t data_bytes = order_.index().data_bytes();
    pass_.reports.written(index_, {data_bytes / slab_bytes * slab_units, data_bytes / chunk_bytes + 1});
  });
}

}  // namespace aes_cluster
