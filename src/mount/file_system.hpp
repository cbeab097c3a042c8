#pragma once

#include <atomic>

#include "mount/fuse_library.hpp"
#include "mount/open_files.hpp"
#include "mount/session.hpp"

namespace aes_cluster {

// Answers the kernel's requests from a view. An entry's inode is its number plus 1, and a hard link has that
// of its file. Nothing ever changes, so the kernel may keep every answer. Thread-safe.
class FileSystem {
 public:
  FileSystem(const ArchiveView& view, FaultListener listener);

  // Each finds this object as the session's user data.
  static fuse_lowlevel_ops operations();

 private:
  // These return 0 once they have replied, and otherwise the errno to reply with.
  int look_up(fuse_req_t request, std::uint64_t folder, const char* name);
  int get_status(fuse_req_t request, std::uint64_t index, fuse_file_info* file);
  int check_access(fuse_req_t request, std::uint64_t index, int wanted);
  int read_link(fuse_req_t request, std::uint64_t index);
  int open(fuse_req_t request, std::uint64_t index, fuse_file_info* file);
  int read(fuse_req_t request, std::uint64_t index, std::size_t size, off_t offset, fuse_file_info* file);
  int open_folder(fuse_req_t request, std::uint64_t index, fuse_file_info* file);
  template <bool WithStatus>
  int read_folder(fuse_req_t request, std::uint64_t folder, std::size_t size, off_t offset,
                  fuse_file_info* file);
  int get_totals(fuse_req_t request, std::uint64_t index);

  template <auto Method, class... Arguments>
  static void answer(fuse_req_t request, fuse_ino_t inode, Arguments... arguments);
  void negotiate(fuse_conn_info& connection);

  [[nodiscard]] FileStatus status_of(std::uint64_t index) const;
  [[nodiscard]] fuse_entry_param parameters_of(std::uint64_t index) const;

  const ArchiveView& view_;
  const FuseLibrary& fuse_ = fuse_library();
  OpenFiles files_;
  uid_t user_;
  gid_t group_;
  std::vector<std::uint32_t> link_counts_;
  std::uint64_t blocks_ = 0;
  std::atomic<unsigned> kernel_abilities_ = 0;
  FaultListener listener_;
};

}  // namespace aes_cluster
