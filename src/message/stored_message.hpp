#pragma once

#include "format/format.hpp"
#include "format/part_layout.hpp"
#include "io/file_version.hpp"
#include "io/metadata.hpp"
#include "message/item_reader.hpp"

namespace aes_cluster {

// The parts that a folder holds, by their numbers.
std::map<std::uint64_t, FileStatus> list_parts(const Path& folder);

// One message as it is stored, in a file or in a folder of parts. A single file counts as one part.
//
// A part may be missing, short or too long. Each keeps its proper room all the same, so that what is absent
// is a gap, which reads as zeros, and later chunks keep their offsets. Most parts may be on tape, so none is
// opened before its bytes are needed.
class StoredMessage {
 public:
  // Throws unless the file, or the first part, is there.
  StoredMessage(Path path, bool in_parts);

  [[nodiscard]] const Path& path() const { return path_; }

  // As many as a header has, where there are that many.
  [[nodiscard]] std::string first_bytes() const;
  // The permissions and the time that an output takes over.
  [[nodiscard]] Metadata metadata() const;

  // Until one of these two is called, the parts are simply joined. The first may try chunks of a few parts.
  void locate_parts(const Cipher& cipher);
  // This trusts the first part's size if no other is larger, and then reads nothing.
  void locate_parts_by_sizes(const Cipher& cipher);
  // For a message whose plaintext tells how many bytes it should have.
  void expect_size(std::uint64_t bytes);

  // With the header, and with the gaps.
  [[nodiscard]] std::uint64_t size() const { return ends_.back(); }
  // The numbers of the parts that hold these bytes.
  [[nodiscard]] Range parts_of(Range bytes) const;
  [[nodiscard]] std::uint64_t absent_bytes_of(Range bytes) const;
  // Names the first missing part, or the cut, that takes away some of these bytes.
  [[nodiscard]] std::optional<Error> absence_of(Range bytes) const;

  struct PartFault {
    Error error;
    Range gap;  // empty if nothing is absent
  };
  // Each part that is missing, has the wrong size, or lies after the last one.
  [[nodiscard]] std::vector<PartFault> faults() const;

  [[nodiscard]] std::unique_ptr<Store> open_store(const StoreMaker& maker) const;
  // For a caller to which the tags show any change.
  [[nodiscard]] std::unique_ptr<ItemReader> read(std::shared_ptr<Store> store) const;

  // These are for a caller that must know that nothing changes from now on. It calls the first one first.
  void watch() const { wait_until_changes_show(seen_.first.st_mtim, seen_.first.st_ctim); }
  [[nodiscard]] const std::string& stamp() const { return seen_.identity.stamp; }
  [[nodiscard]] bool had_writer() const { return seen_.has_writer; }
  [[nodiscard]] std::unique_ptr<Store> open_watched_store(const StoreMaker& maker) const;
  [[nodiscard]] std::unique_ptr<ItemReader> read_watched(const StoreMaker& maker) const;
  // As for ItemReader.
  [[nodiscard]] bool check_unchanged() const;
  // Recalling a part from tape changes its times. This takes them as they are now.
  void accept_new_times() { seen_.identity = look().identity; }

  // One rank describes the message. Another returns whether it has the same, and takes over where parts lie.
  [[nodiscard]] std::string describe() const;
  bool join(const std::string& description);

 private:
  struct Snapshot {
    FileIdentity identity;
    FileStatus first{};
    PartSizes sizes;
    bool has_writer = false;
  };

  [[nodiscard]] Snapshot look() const;
  [[nodiscard]] Path file_of(std::uint64_t part) const { return in_parts_ ? path_ / part_name(part) : path_; }
  [[nodiscard]] Range gap_of(std::uint64_t part) const;
  [[nodiscard]] std::optional<Error> fault_of(std::uint64_t part) const;
  void set_ends(PartEnds ends);

  Path path_;
  bool in_parts_;
  Snapshot seen_;
  std::optional<std::uint64_t> part_chunks_;  // if the sizes were trusted to show how --split cut it
  PartEnds ends_;
  std::vector<Range> gaps_;  // in order, and each within one part
};

}  // namespace aes_cluster
