#include "mount/fuse_library.hpp"

#include <fmt/core.h>

#include "core/shared_library.hpp"
#include "mount/session.hpp"

namespace aes_cluster {
namespace {

constexpr const char* fuse_file_name =
    FUSE_VERSION >= FUSE_MAKE_VERSION(3, 17) ? "libfuse3.so.4" : "libfuse3.so.3";

FuseLibrary load_libfuse() {
  const SharedLibrary library({fuse_file_name}, "cannot mount without libfuse 3",
                              fmt::format("install the package fuse3. {}", without_a_mount));
  FuseLibrary calls;
  library.find(calls.session_new, "fuse_session_new");
  library.find(calls.opt_free_args, "fuse_opt_free_args");
  library.find(calls.session_fd, "fuse_session_fd");
  library.find(calls.session_mount, "fuse_session_mount");
  library.find(calls.session_receive_buf, "fuse_session_receive_buf");
  library.find(calls.session_process_buf, "fuse_session_process_buf");
  library.find(calls.req_userdata, "fuse_req_userdata");
  library.find(calls.add_direntry, "fuse_add_direntry");
  library.find(calls.add_direntry_plus, "fuse_add_direntry_plus");
  library.find(calls.reply_attr, "fuse_reply_attr");
  library.find(calls.reply_buf, "fuse_reply_buf");
  library.find(calls.reply_entry, "fuse_reply_entry");
  library.find(calls.reply_err, "fuse_reply_err");
  library.find(calls.reply_open, "fuse_reply_open");
  library.find(calls.reply_readlink, "fuse_reply_readlink");
  library.find(calls.reply_statfs, "fuse_reply_statfs");
  return calls;
}

}  // namespace

const FuseLibrary& fuse_library() {
  static const FuseLibrary calls = load_libfuse();
  return calls;
}

}  // namespace aes_cluster
