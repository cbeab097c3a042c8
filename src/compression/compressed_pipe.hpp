#pragma once

#include "compression/stream.hpp"
#include "message/item_reader.hpp"

namespace aes_cluster {

// Reads a compressed message from a pipe, slab by slab, by their heads. One thread calls it at a time, and
// leaves the frames to be opened and expanded later, on any.
class CompressedPipe {
 public:
  // Fills its buffer with the next bytes after the header, unless the pipe ends. Returns how many there were.
  using Read = std::function<std::size_t(Bytes buffer)>;

  CompressedPipe(Read read, const Cipher& cipher, std::string name, bool goes_past_damage);

  // As ItemReader::read, for a multiple of the largest frame.
  std::optional<LoadedFragment> next(std::uint64_t most_units);

  // Of the data so far.
  [[nodiscard]] const Plan& plan() const { return plan_; }
  // As for ItemReader.
  [[nodiscard]] const std::optional<Error>& flaw() const { return flaw_; }

 private:
  // The sealed chunks of a slab.
  struct Chunks {
    std::uint64_t first = 0;
    std::vector<std::uint8_t> sealed;
  };

  bool read_chunks(Chunks& chunks, std::uint64_t count);
  [[nodiscard]] Stream stream_of(std::shared_ptr<const Chunks> chunks) const;
  void read_slab();
  void read_seek_table();

  Read read_;
  Cipher cipher_;
  std::string name_;
  bool goes_past_damage_;
  SlabFinder finder_;
  std::uint64_t next_chunk_ = 0;
  bool has_ended_ = false;    // the pipe has no more bytes
  bool has_its_end_ = false;  // and the last of them were a short chunk
  bool has_more_slabs_ = true;

  Slab slab_;  // the latest. Any that were lost on the way to it have yet to be given out, as zeros
  std::shared_ptr<const Chunks> chunks_;
  Plan plan_;
  std::uint64_t next_unit_ = 0;
  std::optional<Error> flaw_;
};

}  // namespace aes_cluster
