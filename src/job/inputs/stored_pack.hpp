#pragma once

#include "io/console.hpp"
#include "job/inputs/parts_folder.hpp"
#include "job/work_list.hpp"
#include "pack/plaintext_reader.hpp"

namespace aes_cluster {

// A pack as it is stored, in one file or in a folder of parts. Most of the parts may be on tape, so none is
// opened before its bytes are needed.
class StoredPack {
 public:
  explicit StoredPack(Path path) : path_(std::move(path)) {}

  // Throws unless the file, or the first part, is there.
  void check_exists() const;

  // Rank 0 calls one of these two before the rest.

  // Whether the message is a pack, as far as its first chunk can tell.
  bool is_a_pack(const JobKey& key);
  // Lists the entries, from the index or else from the tar's headers. A damaged index is a failure only
  // under `strict`. With `salvage`, the headers also stand in for an index that lies in a missing part.
  WorkList list(const JobKey& key, bool salvage, bool strict, Console& console);

  // Names the first missing part, or the cut, that takes away some of these bytes of the ciphertext.
  [[nodiscard]] std::optional<Error> absence_of(Range sealed) const;
  [[nodiscard]] std::uint64_t absent_bytes_of(Range sealed) const;
  [[nodiscard]] std::uint64_t present_bytes() const;
  // What is stored besides the pack's own bytes.
  [[nodiscard]] std::vector<Error> surplus() const;

  [[nodiscard]] bool is_in_parts() const { return in_parts_; }
  // The numbers of the parts that hold these bytes of the ciphertext.
  [[nodiscard]] Range parts_of(Range sealed) const;
  // The ciphertext that listing had to read.
  [[nodiscard]] const RangeSet& listed_from() const { return listed_from_; }

  // These work as they do for an Input.
  [[nodiscard]] std::string describe() const;
  bool join(const std::string& description);

  // What is absent reads as zeros, as far as `end`.
  [[nodiscard]] std::unique_ptr<Store> open_store(const StoreMaker& maker) const;
  [[nodiscard]] std::uint64_t end() const { return in_parts_ ? ends_.back() : sizes_.at(0); }

 private:
  void open(const JobKey& key);
  // Lays the parts out for a ciphertext of this size.
  void set_size(std::uint64_t bytes);
  [[nodiscard]] Path file_of(std::uint64_t part) const { return in_parts_ ? path_ / part_name(part) : path_; }
  std::optional<PackIndex> read_index(PlaintextReader& tar, bool salvage, std::uint64_t& index_bytes);

  Path path_;
  bool in_parts_ = false;
  PartSizes sizes_;  // a single file counts as one part
  PartEnds ends_;
  std::vector<Range> gaps_;  // in order, and each within one part or past the last

  // These are on rank 0.
  Message message_;
  std::optional<std::uint64_t> part_chunks_;  // if the sizes show how --split cut it
  std::uint64_t size_ = 0;
  RangeSet listed_from_;
};

}  // namespace aes_cluster
