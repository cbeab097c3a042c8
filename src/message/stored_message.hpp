#pragma once

#include "format/format.hpp"
#include "format/part_layout.hpp"
#include "io/file_version.hpp"
#include "io/metadata.hpp"
#include "message/item_reader.hpp"

namespace aes_cluster {

// The parts that a folder holds, by their numbers. Throws unless the first is there, or else another and the
// copy of the header.
std::map<std::uint64_t, FileStatus> list_parts(const Path& folder);

// A single file counts as one part.
struct PartCount {
  std::uint64_t total = 0;  // with those that are missing, but without strays
  std::uint64_t missing = 0;
  bool sizes_fit = true;  // none is missing, too short or too long
};

// One message as it is stored, in a file or in a folder of parts. A single file counts as one part.
//
// A part may be missing, short or too long. Each keeps its proper room all the same, so that what is absent
// is a gap, which reads as zeros, and later chunks keep their offsets. Most parts may be on tape, so none is
// opened before its bytes are needed.
class StoredMessage {
 public:
  // Throws unless the file is there, or as list_parts does. With `salvages`, a chunk that cannot be read does
  // not keep the parts from being located.
  StoredMessage(Path path, bool in_parts, bool salvages = false);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] bool is_in_parts() const { return in_parts_; }

  // As many as a header has, where there are that many.
  [[nodiscard]] std::string first_bytes() const;
  // The same, unless they are lost or do not fit `format`, and the folder's copy of the header can serve.
  std::string find_header(const Format& format);
  [[nodiscard]] bool took_header_copy() const { return header_fault_.has_value(); }
  // What is wrong with the first part's header and, if `reads_copy`, with the copy of it.
  [[nodiscard]] std::vector<Error> faults_of_header(std::string_view header, bool reads_copy) const;
  // The permissions and the time that an output takes over.
  [[nodiscard]] Metadata metadata() const;

  // Until one of these three is called, the parts are simply joined. The first may try chunks of a few parts.
  void locate_parts(const Cipher& cipher);
  // This trusts the first part's size if no other is larger, and then reads nothing.
  void locate_parts_by_sizes(const Cipher& cipher);
  // The second, unless a part has the wrong size. That may be the last one, and then those after it are
  // strays, which only its chunks can tell.
  void locate_parts_reading_little(const Cipher& cipher);
  // For a message whose plaintext tells how many bytes it should have.
  void expect_size(std::uint64_t bytes);

  // With the header, and with the gaps.
  [[nodiscard]] std::uint64_t size() const { return ends_.back(); }
  // The numbers of the parts that hold these bytes.
  [[nodiscard]] Range parts_of(Range bytes) const;
  // Of a message that ends too soon: the last part if that is short, or else the next, which is missing.
  [[nodiscard]] std::uint64_t part_at_cut() const;
  [[nodiscard]] std::uint64_t absent_bytes_of(Range bytes) const;
  [[nodiscard]] std::uint64_t present_bytes() const { return size() - absent_bytes_of({0, size()}); }
  // Names the first missing part, or the cut, that takes away some of these bytes.
  [[nodiscard]] std::optional<Error> absence_of(Range bytes) const;

  struct PartFault {
    Error error;
    Range gap;  // empty if nothing is absent
    std::uint64_t part = 0;
  };
  // Each part that is missing, has the wrong size, or lies after the last one.
  [[nodiscard]] std::vector<PartFault> faults() const;
  [[nodiscard]] PartCount count_parts() const;

  [[nodiscard]] std::unique_ptr<Store> open_store(const StoreMaker& maker) const;
  // For a caller to which the tags show any change.
  [[nodiscard]] std::unique_ptr<ItemReader> read(std::shared_ptr<Store> store) const;
  // The same, but what is absent is no gap: reading it fails with the name of the file, until that is back.
  [[nodiscard]] std::unique_ptr<ItemReader> read_in_place(const StoreMaker& maker) const;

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
    FileStatus first{};  // of the first part that is there
    PartSizes sizes;
    bool has_writer = false;
  };

  [[nodiscard]] Snapshot look() const;
  [[nodiscard]] Path file_of(std::uint64_t part) const { return in_parts_ ? path_ / part_name(part) : path_; }
  [[nodiscard]] PartSizes sizes_with_header() const;
  [[nodiscard]] Range gap_of(std::uint64_t part) const;
  [[nodiscard]] std::optional<Error> fault_of(std::uint64_t part) const;
  void set_ends(PartEnds ends);

  Path path_;
  bool in_parts_;
  bool salvages_;
  Snapshot seen_;
  std::optional<Error> header_fault_;
  std::optional<std::uint64_t> part_chunks_;  // if the sizes were trusted to show how --split cut it
  PartEnds ends_;
  std::vector<Range> gaps_;  // in order, and each within one part
};

}  // namespace aes_cluster
