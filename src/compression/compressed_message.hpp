#pragma once

#include <mutex>

#include "compression/frame_cache.hpp"
#include "compression/stream.hpp"
#include "format/manifest.hpp"
#include "message/item_reader.hpp"

namespace aes_cluster {

// The plaintext of the message that `stored` holds, which must outlive it. `sealed` is its plan, with the
// key.
Stream stream_of(ItemReader& stored, const Plan& sealed);

// The plan that stands for a compressed message with this much data. One that `is_cut` is truncated there.
Plan expanding_plan(const Cipher& cipher, std::uint64_t data_bytes, bool is_cut = false);

// The chunks of such a plan that hold these bytes of the data.
RangeSet units_with(const RangeSet& data);

// Where the data ends of those frames of a slab that lie within the first `stream_bytes`.
std::uint64_t data_before_cut(const Slab& slab, std::uint64_t stream_bytes);

Error seek_table_error(std::string_view name, bool is_cut);
// `offset` is in the data, which is called `what`.
Error damaged_frame_error(std::string_view name, std::uint64_t offset, std::string_view what);

// A stored message whose plaintext is a compressed stream. It finds the frames when it is first read, and
// keeps the last few that were wanted only in part. All the readers of the message on one rank share it.
// Thread-safe.
class CompressedMessage {
 public:
  struct Settings {
    std::string name;
    std::uint64_t stored_bytes = 0;  // with the header
    bool goes_past_damage = false;   // then the slabs' heads stand in for a seek table that is lost
    std::optional<std::uint64_t> data_bytes{};  // if a manifest says how many there must be
    std::optional<Range>
        range{};  // if no more is wanted. The heads then stand in for the table where they can
    // If it is read in place: the cache that it shares with the other messages of its archive.
    std::shared_ptr<FrameCache> in_place{};
  };
  explicit CompressedMessage(Settings settings);

  // Finds the frames, unless that has been done, and returns the plan of all the data.
  Plan open(ItemReader& stored, const Cipher& cipher);

  // Fills `bytes` with this range of the data. Returns the ranges that are lost, which are zeros.
  RangeSet read(ItemReader& stored, const Cipher& cipher, Range data, Bytes bytes, Trace* trace);

  // The first frame's data, by its slab's head alone. It is empty if either is damaged.
  [[nodiscard]] std::string first_frame(ItemReader& stored, const Cipher& cipher) const;

  // The stored bytes that `open` has needed for the seek table, even if it has failed.
  [[nodiscard]] Range stored_bytes_of_table() const { return table_; }

  // The rest are for after `open`.

  // Where the chunks lie that these bytes of the data need.
  [[nodiscard]] Range stored_bytes_of(Range data) const;
  // Whether its last chunk is missing.
  [[nodiscard]] bool is_cut() const { return is_cut_; }
  // Why the seek table could not serve, though all the frames were found without it.
  [[nodiscard]] std::optional<Error> flaw() const;

 private:
  [[nodiscard]] Stream stream(ItemReader& stored, const Cipher& cipher) const;
  void find_frames(const Stream& stream);
  RangeSet read_part_of_frame(const Stream& stream, const Slab& slab, Range data, Bytes bytes, Trace* trace);

  Settings settings_;
  mutable std::mutex mutex_;
  std::optional<FrameIndex> index_;
  std::uint64_t data_bytes_ = 0;  // that the stream reaches to
  bool lacks_its_end_ = false;    // the last of the data was not found
  bool is_cut_ = false;
  Range table_;
  std::optional<Error> flaw_;
  std::shared_ptr<FrameCache> frames_;
  std::uint64_t number_;  // in that cache
};

// A reader for a plan that expands. `stored` reads the message's ciphertext.
std::unique_ptr<ItemReader> read_expanded(std::shared_ptr<CompressedMessage> message,
                                          std::unique_ptr<ItemReader> stored);

// For a reader that has nothing but a message, whose plan has its size. If that is compressed, this finds its
// frames, gives it the plan of its data, and returns a reader for that. Otherwise it returns `stored`.
std::unique_ptr<ItemReader> read_data(Message& message, std::unique_ptr<ItemReader> stored, std::string name,
                                      bool goes_past_damage);

// For a file of a tree that is compressed.
std::shared_ptr<CompressedMessage> compressed_file(const Entry& entry, std::string name,
                                                   bool goes_past_damage,
                                                   std::shared_ptr<FrameCache> in_place = nullptr);
// Whether an entry gives sizes of its data and of its stream that no writer could have come to.
bool has_impossible_sizes(const Entry& entry);

}  // namespace aes_cluster
