#pragma once

#include "archive/archive.hpp"
#include "message/compressed_message.hpp"

namespace aes_cluster {

// The stream of a compressed message in a file or in parts, as a message's archive and a pack's both use it.
class StoredStream {
 public:
  // The message's parts must have been located, and it must outlive this.
  StoredStream(const StoredMessage& stored, const Reading& reading);

  // As for CompressedMessage, with the key of a sealed plan. An error names any part that is wanted and
  // absent.
  Plan open(const Cipher& cipher);
  [[nodiscard]] std::string first_frame(const Cipher& cipher) const;
  [[nodiscard]] const CompressedMessage& message() const { return *message_; }

  [[nodiscard]] std::unique_ptr<ItemReader> expand(std::unique_ptr<ItemReader> stored) const {
    return read_expanded(message_, std::move(stored));
  }
  // A reader of the data with plain reads. Under salvage it goes on past what cannot be read.
  [[nodiscard]] std::unique_ptr<ItemReader> read() const { return expand(read_stored_chunks()); }

  // After `open`: the stored bytes whose damage has cost these chunks of the data, or the seek table. A frame
  // is lost whole, so this reads its chunks again to find which are to blame.
  [[nodiscard]] RangeSet damaged_bytes(const RangeSet& lost_units, const Cipher& cipher) const;

 private:
  [[nodiscard]] std::unique_ptr<ItemReader> read_stored_chunks() const;

  const StoredMessage& stored_;
  Reading reading_;
  std::shared_ptr<CompressedMessage> message_;
};

}  // namespace aes_cluster
