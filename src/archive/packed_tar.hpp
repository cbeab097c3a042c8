#pragma once

#include "archive/stored_stream.hpp"
#include "message/chunk_reader.hpp"

namespace aes_cluster {

// How the bytes of a pack's tar lie in its stored message: as they are, or compressed.
class PackedTar {
 public:
  virtual ~PackedTar() = default;

  // The tar's first chunk, from the start of the message alone. It is empty if that is damaged.
  [[nodiscard]] virtual std::string first_chunk() const = 0;
  // Reads what tells where the rest lies. The second gives the stored bytes of that, even if it has failed.
  virtual void open() {}
  [[nodiscard]] virtual Range stored_bytes_to_open() const { return {}; }

  // The rest are for after `open`.

  [[nodiscard]] virtual const Plan& plan() const = 0;
  // The first is for an index that reaches this far, and the second for one that gives the tar's size.
  virtual void expect_at_least(std::uint64_t /*tar_bytes*/) {}
  virtual void expect(std::uint64_t tar_bytes) = 0;

  // A walk through the headers of a large pack takes long, so a signal stops it. What is read for a
  // stranger's list of files is held in memory, so it must be in proportion to what is stored.
  [[nodiscard]] virtual ChunkReader chunk_reader(bool for_a_strangers_list) const = 0;

  // The ciphertext that some bytes of the tar need.
  [[nodiscard]] virtual Range stored_bytes_of(Range tar) const = 0;
  // The ciphertext whose damage has cost these chunks of the tar.
  [[nodiscard]] virtual RangeSet damaged_bytes(const RangeSet& chunks) const = 0;
  // How many of these bytes have no place at all, since the message was cut before them.
  [[nodiscard]] virtual std::uint64_t cut_off_bytes(Range /*tar*/) const { return 0; }
  // Whether it was, and nothing tells how much is missing.
  [[nodiscard]] virtual bool ends_too_soon() const { return false; }
  // Damage that has cost none of the tar.
  [[nodiscard]] virtual std::optional<Error> flaw() const { return std::nullopt; }
};

// `sealed` is the message's plan, with its key and its size. The other arguments must outlive the result.
std::unique_ptr<PackedTar> make_plain_tar(StoredMessage& stored, const Plan& sealed, const Reading& reading);
std::unique_ptr<PackedTar> make_compressed_tar(const StoredMessage& stored, const Plan& sealed,
                                               StoredStream& stream);

}  // namespace aes_cluster
