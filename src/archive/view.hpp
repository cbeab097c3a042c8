#pragma once

#include "archive/directory.hpp"
#include "archive/entry_reader.hpp"

namespace aes_cluster {

// As `identify`, but throws unless the data is there and can be read in any order.
Location identify_in_place(const Path& path);

// An archive that is read in place, as a mount and the library read it. Whatever its shape, it looks like a
// folder: a single message is that folder's one file, under its plain name.
//
// Only the list of entries is read at first. After that, damage and absent parts fail just the reads that
// need them, and those may be tried again. A file whose size is lost with its end has one byte more than can
// be read, so that nobody takes what is left for all of it. Thread-safe.
class ArchiveView {
 public:
  ArchiveView(Location data, JobKey key, Console& console);
  ArchiveView(const ArchiveView&) = delete;
  ArchiveView& operator=(const ArchiveView&) = delete;

  [[nodiscard]] const Location& data() const { return data_; }
  [[nodiscard]] const JobKey& key() const { return key_; }
  // It differs for each archive that is written, and for each update of a tree.
  [[nodiscard]] const std::string& header() const { return contents_.header; }
  [[nodiscard]] bool is_trusted() const { return contents_.is_trusted; }
  // Whether a restore would give the entries their owners.
  [[nodiscard]] bool gives_owners() const { return contents_.extras.gives_owners; }
  // For a caller that lets other programs follow them, if a stranger may have made them.
  void warn_of_outward_links(Console& console) const;

  [[nodiscard]] const Directory& directory() const { return directory_; }
  [[nodiscard]] std::uint64_t size() const { return listed_.entries.size(); }
  // With the rights that a restore would give it.
  [[nodiscard]] const Entry& entry(std::uint64_t index) const { return listed_.entries[index]; }
  // For a hard link, the entry that has its data and its metadata. Any other stands for itself.
  [[nodiscard]] std::uint64_t first_name_of(std::uint64_t index) const {
    return contents_.first_name_of(index);
  }
  // The size less the holes.
  [[nodiscard]] std::uint64_t data_bytes(std::uint64_t index) const;

  // These three are for a file or a hard link. Call them, and their readers, within `attempt`.
  [[nodiscard]] EntryReader open(std::uint64_t index) const;
  // Another reader of the entry's message, for large reads, and the file or the folder of parts that it
  // reads.
  [[nodiscard]] std::unique_ptr<ItemReader> open_message_of(std::uint64_t index,
                                                            const StoreMaker& maker) const;
  [[nodiscard]] Path stored_in(std::uint64_t index) const;

  // Calls `read`, which opens or reads entries. If that meets damage, the stored files are opened anew, and
  // it is called once more. An error then names the true cause, such as a part that is absent, or an update.
  void attempt(const std::function<void()>& read) const;

 private:
  class SharedReader;

  [[nodiscard]] bool has_been_replaced() const;
  void reopen() const;
  [[nodiscard]] Error explain(const Error& error) const;
  [[nodiscard]] Contents list(Console& console);
  [[nodiscard]] Manifest folder_around_message() const;
  [[nodiscard]] std::uint64_t in_contents(std::uint64_t index) const {
    return contents_.is_message() ? 0 : first_name_of(index);
  }

  Location data_;
  JobKey key_;
  std::unique_ptr<Archive> archive_;
  Contents contents_;
  Manifest around_message_;
  const Manifest& listed_;
  Directory directory_;

  // Of a message or a pack, all of whose entries share them. So a file stays open even if it is replaced.
  Cipher cipher_;
  std::shared_ptr<SharedReader> message_;
  std::optional<Error> lack_of_end_;  // if its last parts were absent when it was opened
};

}  // namespace aes_cluster
