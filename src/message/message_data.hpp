#pragma once

#include "message/chunk_reader.hpp"
#include "message/stored_message.hpp"

namespace aes_cluster {

// What a reader is prepared to put up with.
struct Reading {
  bool salvages = false;         // it takes what it can get
  bool verifies = false;         // it wants to hear of every fault
  bool only_lists = false;       // it opens no entry, so nothing should come back from tape
  std::optional<Range> range{};  // of a single message: it needs no more than this
  bool expands = true;           // or else a compressed message gives its stream
  bool in_place = false;         // it may ask for any range at any time, and each read fails alone

  [[nodiscard]] bool goes_past_damage() const { return salvages || verifies || only_lists || in_place; }
};

// The data of a stored message, and where that lies in the ciphertext. This base class is for a message that
// holds its data as it is.
class MessageData {
 public:
  // `sealed` is the message's plan, with its size. Its parts must have been located, and the other two
  // arguments must outlive this.
  MessageData(StoredMessage& stored, Plan sealed, const Reading& reading)
      : stored_(stored), reading_(reading), plan_(std::move(sealed)) {}
  virtual ~MessageData() = default;

  // Turns a reader of the ciphertext into one that suits `plan()`. This alone needs no key.
  [[nodiscard]] virtual std::unique_ptr<ItemReader> decode(std::unique_ptr<ItemReader> stored) const {
    return stored;
  }
  // From the start of the message alone. It is empty if that is damaged.
  [[nodiscard]] virtual std::string first_chunk() const;
  // Reads what tells where the rest lies. The second gives the stored bytes of that, even if it has failed.
  virtual void open() {}
  [[nodiscard]] virtual Range stored_bytes_to_open() const { return {}; }

  // The rest are for after `open`.

  [[nodiscard]] const Plan& plan() const { return plan_; }
  // For a pack. The first is for an index that reaches this far, and the second for one that gives the size.
  virtual void expect_at_least(std::uint64_t data_bytes);
  virtual void expect(std::uint64_t data_bytes);

  // A walk through the headers of a large pack takes long, so a signal stops it. What is read for a
  // stranger's list of files is held in memory, so it must be in proportion to what is stored.
  [[nodiscard]] ChunkReader chunk_reader(bool for_a_strangers_list) const;

  // The ciphertext that some bytes of the data need.
  [[nodiscard]] virtual Range stored_bytes_of(Range data) const;
  // The ciphertext whose damage has cost these chunks of the data.
  [[nodiscard]] virtual RangeSet damaged_bytes(const RangeSet& chunks) const;
  // How many of these bytes have no place at all, since the message was cut before them.
  [[nodiscard]] virtual std::uint64_t cut_off_bytes(Range /*data*/) const { return 0; }
  // Whether it was, and nothing tells how much is missing.
  [[nodiscard]] virtual bool ends_too_soon() const { return plan_.truncated(); }
  // Damage that has cost none of the data.
  [[nodiscard]] virtual std::optional<Error> flaw() const { return std::nullopt; }

 protected:
  [[nodiscard]] const std::string& name() const { return stored_.path().native(); }
  // With plain reads. Under salvage it goes on past what cannot be read.
  [[nodiscard]] std::unique_ptr<ItemReader> read_ciphertext() const;

  StoredMessage& stored_;
  const Reading& reading_;
  Plan plan_;

 private:
  void expect_stored(std::uint64_t bytes);
};

}  // namespace aes_cluster
