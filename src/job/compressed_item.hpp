#pragma once

#include "compression/slab_order.hpp"
#include "job/compressed_output.hpp"
#include "job/compression_lanes.hpp"
#include "job/leftovers.hpp"
#include "job/pass.hpp"

namespace aes_cluster {

// What a rank other than 0 needs to share a message.
struct Leader {
  Sequencer& sequencer;
  WriteBytes write;  // has rank 0 write some bytes
};

// One rank's part in compressing a large item. All its lanes use it at once.
//
// No compressor promises the same bytes twice, so the item's header is always one that this job has drawn,
// and the sequencer gives out each chunk under it once.
class CompressedItem {
 public:
  // Without a leader, this rank keeps the count and writes the end of the stream.
  CompressedItem(const Pass& pass, CompressionLanes& lanes, std::uint64_t index, StreamId id,
                 std::optional<Leader> leader = std::nullopt);

  // Takes over the frames of a stopped job where they are still right. Call it before the work.
  void take_over(const std::function<EarlierFrames()>& find) {
    files_.attempt([&] { earlier_.emplace(pass_, index_, find()); });
  }

  // Takes the next slabs through all their stages. Returns false if there are none.
  bool compress_next(CompressionLane& lane);
  // For the ragged ends of other ranks' slabs.
  void write(std::uint64_t offset, ConstBytes bytes);
  [[nodiscard]] SlabOrder& order() { return order_; }

  // These are called while no lane is at work on it. The first makes what has been written durable.
  void sync() { files_.sync(); }
  void close();
  // Without a leader, once all ranks have closed it: gives the output its size, and reports the item as
  // written.
  void conclude();
  // With one, after that: reads back the chunks in which this rank's bytes meet the leader's.
  void check_seams() {
    files_.attempt([&] { output_.check_seams(); });
  }

 private:
  [[nodiscard]] std::string name() const { return pass_.work.name_of(index_); }
  [[nodiscard]] Sequencer& sequencer() { return leader_ ? leader_->sequencer : order_; }
  std::uint64_t read_slab(std::uint64_t number, CompressionLane& lane);
  std::unique_ptr<Loan> borrow_slab(std::uint64_t number);
  void store(std::uint64_t number, ConstBytes data, CompressionLane& lane);
  void compress_on_gpu(Range numbers, CompressionLane& lane);
  void compress_on_cpu(std::uint64_t number, std::uint64_t data_bytes, CompressionLane& lane);
  void seal_in_place(const std::vector<Slab>& slabs,
                     const std::function<void(std::uint64_t, SealedSink&)>& seal);

  const Pass& pass_;
  CompressionLanes& lanes_;
  std::uint64_t index_;
  StreamId id_;
  std::optional<Leader> leader_;
  SlabOrder order_;
  ItemFiles files_;
  CompressedOutput output_;
  std::optional<EarlierStream> earlier_;

  std::atomic<std::uint64_t> next_slab_ = 0;   // as far as this rank knows
  std::optional<std::uint64_t> stream_bytes_;  // once the last chunk has been written

  std::mutex reading_;  // held while a pipe is read
  bool pipe_has_ended_ = false;
};

}  // namespace aes_cluster
