#pragma once

#include "archive/archive.hpp"

namespace aes_cluster {

// Reads any range of one entry's plaintext, on the calling thread. Several threads may use it at once. The
// archive and the contents must outlive it.
class EntryReader {
 public:
  // Throws if the entry is empty, and its message does not prove that.
  EntryReader(const Archive& archive, const Contents& contents, std::uint64_t index, const Format& format);
  // For a caller that has the key and a reader of the entry's message already. It reads nothing.
  EntryReader(const Contents& contents, std::uint64_t index, const Cipher& cipher,
              std::shared_ptr<ItemReader> reader);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  // The bytes must lie within the entry. Throws if any chunk that they need is damaged.
  void read(std::uint64_t offset, Bytes bytes) const;
  // Throws unless the message ends where the entry is said to.
  void check_end() const;
  // As for ItemReader.
  [[nodiscard]] bool check_unchanged() const { return reader_->check_unchanged(); }

  // The rest are for a caller that opens the chunks itself, on many threads or on a GPU.

  // Some bytes of the entry, and where they begin in its message's plaintext.
  struct Run {
    Range in_entry;
    std::uint64_t in_message;
  };
  // In order. What lies between them is a hole, which reads as zeros.
  [[nodiscard]] std::vector<Run> runs_of(Range bytes) const;
  // The chunk that `check_end` opens. A pack's member has none, since the index gives its size.
  [[nodiscard]] Range last_chunk() const;
  // That of the whole message.
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] ItemReader& message() const { return *reader_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Error damage_error(const Fragment& fragment, const RangeSet& damaged) const {
    return first_damage_error(shape_, name_, fragment, damaged);
  }

 private:
  // Fills `bytes` with the window of `plan`.
  void open(const Plan& plan, Bytes bytes) const;

  Shape shape_;
  std::string name_;
  Plan plan_;
  std::uint64_t start_;  // of the entry's data in the message's plaintext
  const Extents* extents_;
  std::uint64_t size_;
  std::shared_ptr<ItemReader> reader_;
};

}  // namespace aes_cluster
