#pragma once

// How to tell that a file is still the one that was examined.

#include "core/openssl.hpp"
#include "core/range.hpp"
#include "io/file.hpp"

namespace aes_cluster {

// Holds the file's inode, size and times. It changes whenever the file is replaced or written, except by a
// write through a mapping that has been written to before.
std::string stamp_of(const FileStatus& status);

// Which file a rank finds under a path, for comparing with what another rank finds.
struct FileIdentity {
  std::string stamp;
  // The disk and the running kernel, if the file lies on a disk of this host. Copies on two hosts' own disks
  // can have equal stamps, but not equal places. It is empty on a network file system.
  std::string place;

  static FileIdentity of(const File& file);
  [[nodiscard]] std::string text() const { return stamp + "\n" + place; }
  // Whether this is the file whose `text` another rank has sent.
  [[nodiscard]] bool matches(std::string_view other) const;
};

// Whether any process has this read-only file open or mapped for writing, so that it may change while its
// stamp does not. The kernel tells this only of one's own files on a local disk; for others the answer is no.
bool has_writer(const File& file);
Error open_for_writing_error(std::string_view name);

// Some file systems keep times in whole seconds, or pairs of them. There a change leaves the stamp alone if
// it comes soon after the one before. So before a file is read, this waits until any new change would show.
void wait_until_changes_show(timespec modified, timespec changed);

// Notices a change to a regular file that the shell has redirected, and that is read once, like a pipe.
class RedirectedFile {
 public:
  explicit RedirectedFile(const File& file);
  // Call this with all that is read, in order.
  void note(ConstBytes bytes);
  // Call this once, at the end. If the file was open for writing, it is read again.
  [[nodiscard]] bool has_changed();

 private:
  const File& file_;
  FileStatus seen_;
  Range read_;
  std::optional<Sha256> digest_;
};

// Throws if there are bytes past `size`, as in files of /proc, whose stated size is 0.
void check_ends_at(const File& file, std::uint64_t size);

}  // namespace aes_cluster
